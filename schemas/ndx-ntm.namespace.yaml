namespaces:
- name: ndx-ntm
  full_name: Analysis results of ntm_nwb
  doc: Results of any analysis as labelled arrays, with provenance and summary tables.
  version: 0.1.0
  author:
  - The ntm_nwb developers
  contact:
  - See the ntm_nwb README
  schema:
  - namespace: core
  - source: ndx-ntm.extensions.yaml
