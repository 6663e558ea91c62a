# An imported namespace overrides the one cached in a file, so later versions may only add
# optional fields. "Tagged JSON" and the encodings are set out in docs/result-files.md.
groups:
- neurodata_type_def: LabelledArray
  neurodata_type_inc: NWBContainer
  doc: An array with named axes. Its labels are the coordinate arrays on the same axes.
  attributes:
  - name: variable
    dtype: text
    doc: The array's name. The group's name is the same where NWB allows that.
  - name: position
    dtype: int32
    doc: The array's place in the order of its result's arrays.
  - name: role
    dtype: text
    doc: >-
      'data'; 'coordinate' (labels); 'index' (labels to select by); 'multi_index' (the row
      numbers of an axis that is labelled by several arrays at once); or 'level' (one of those).
  - name: dims
    dtype: text
    dims: [axis]
    shape: [null]
    required: false
    doc: The names of the axes, in order. Absent for a scalar.
  - name: original_dtype
    dtype: text
    doc: >-
      The type to restore: a NumPy type string such as '<f4', 'T' for NumPy's variable-width
      text, or 'pandas:' and the name of a pandas type.
  - name: original_shape
    dtype: int32
    dims: [axis]
    shape: [null]
    required: false
    doc: The shape to restore, where an array of many axes is stored flat, in row-major order.
  - name: encoding
    dtype: text
    doc: >-
      How data holds the values. 'plain': numbers or booleans. 'text': strings. 'json': tagged
      JSON for each element. 'complex': a further axis holds the real and imaginary parts.
      'bytes': a further axis holds the bytes, padded with zeros. 'time': 64-bit ticks, from 1970
      for dates, the lowest meaning missing. 'categorical': places in the categories, -1 meaning
      missing.
  - name: parameters
    dtype: text
    required: false
    doc: Tagged JSON of what else the encoding needs, such as the categories.
  - name: attrs
    dtype: text
    required: false
    doc: Tagged JSON of the array's attributes.
  - name: description
    dtype: text
    required: false
    doc: What the values mean. A readable copy of the attribute 'description'.
  - name: unit
    dtype: text
    required: false
    doc: The unit of measurement. A readable copy of the attribute 'units'.
  datasets:
  - name: data
    doc: >-
      The values, of any type. A scalar has length one. May be a link to the data of a time
      series.
    dims:
    - [axis_0]
    - [axis_0, axis_1]
    - [axis_0, axis_1, axis_2]
    - [axis_0, axis_1, axis_2, axis_3]
    - [axis_0, axis_1, axis_2, axis_3, axis_4]
    - [axis_0, axis_1, axis_2, axis_3, axis_4, axis_5]
    - [axis_0, axis_1, axis_2, axis_3, axis_4, axis_5, axis_6]
    - [axis_0, axis_1, axis_2, axis_3, axis_4, axis_5, axis_6, axis_7]
    shape:
    - [null]
    - [null, null]
    - [null, null, null]
    - [null, null, null, null]
    - [null, null, null, null, null]
    - [null, null, null, null, null, null]
    - [null, null, null, null, null, null, null]
    - [null, null, null, null, null, null, null, null]

- neurodata_type_def: NtmResult
  neurodata_type_inc: NWBDataInterface
  doc: >-
    One result. Its labelled arrays and attributes are the whole record; its tables and time
    series show parts of that record to general NWB tools.
  attributes:
  - name: format_version
    dtype: text
    doc: The version of ndx-ntm that the result was written with.
  - name: position
    dtype: int32
    doc: The result's place in the order of its file's results.
  datasets:
  - name: attrs
    dtype: text
    doc: Tagged JSON of the result's attributes.
  - name: provenance
    dtype: text
    quantity: '?'
    doc: JSON of the software, plugins, parameters, options and source behind the result.
  groups:
  - name: variables
    doc: The result's data and coordinates.
    quantity: '?'
    groups:
    - neurodata_type_inc: LabelledArray
      doc: One array.
      quantity: '*'
  - neurodata_type_inc: DynamicTable
    doc: The one-dimensional arrays along one axis, such as the topics or the source's units.
    quantity: '*'
  - neurodata_type_inc: TimeSeries
    doc: An array over windows of time, stamped at their centres.
    quantity: '*'

- neurodata_type_def: NtmResultFile
  neurodata_type_inc: LabMetaData
  name: ntm
  doc: Marks a file that was made to hold results, as opposed to a recording.
  attributes:
  - name: session_start_known
    dtype: bool
    doc: False where session_start_time is the Unix epoch only because NWB demands a value.
