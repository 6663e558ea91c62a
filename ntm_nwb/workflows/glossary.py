"""What each variable of a result means. The text is stored with it, for readers of the file."""

import re

import xarray as xr

_MEANINGS = {
    "topic_word": "Weight of each word in each topic, as the topic model gives it.",
    "activation": "How active each topic is in each window. Topics do not sum to one.",
    "membership": "z of the correlation of a unit with the topic's other units, beyond the gain "
    "and other reliable topics. Positive: fires more; negative: fires less.",
    "member": "+1 or -1 for the units whose membership is significant and that matter to the "
    "topic, else 0.",
    "roi_membership": "The same z, of an ROI's events.",
    "channel_membership": "The same z, of a channel's words; NaN for a channel that has none.",
    "(signal|roi|channel)_member": "+1 or -1 where the membership stands out, else 0.",
    "pixel_(roi|x|y)": "The footprints of the ROIs: a place on the roi axis, and x and y.",
    "reliable": "Whether the topic's evidence is beyond the best that shifted copies give.",
    "reliable_q": "p value of reliable, corrected for the search and for all topics.",
    "evidence": "Log likelihood ratio that the topic's signals go together, less the price of "
    "choosing them; beyond the gain and stronger topics.",
    "evidence_null": "The highest evidence found in each copy with shifted units.",
    "evidence_needed": "The evidence from which a topic is reliable.",
    "time_scale": "Width of the windows in which the topic's evidence is highest.",
    "shared_gain": "Whether the whole population rises and falls together, which no topic holds.",
    "detectable_share": "A group planted in shifted copies of these units is reliable once this "
    "share of each member's spikes lies in its events; NaN if none would do.",
    "stability": "Mean correlation of the membership with that of the nearest topic of each run.",
    "order_similarity": "Control: the same, with the words in another order; NaN if none ran.",
    "frequency_r2": "Control: variance of the topic's weights that word frequency explains.",
    "population_r2": "Variance of the activation that the rate of all other units explains.",
    "time_r2": "Variance of the activation that a cubic in elapsed time explains.",
    "held_out": "Whether the window was kept out of every fit.",
    "top_word": "The ten heaviest words.",
    "top_word_index": "Their places on the word axis.",
    "top_word_weight": "Their weights.",
    "word_frequency": "Tokens of each word in the documents.",
    "eigenvalue": "Variance along each principal axis of the residuals.",
    "eigenvalue_null": "The same for units shifted in time.",
    "region": "The region that holds most members, beyond chance; empty if none does.",
    "region_q": "q value for the excess of members in the area that holds most.",
    "region_share": "Share of the members in each area.",
    "probe": "The probe that holds most members.",
    "depth": "Median depth of the members on that probe, in the source's units.",
    "depth_span": "Distance between the 10th and 90th percentile of those depths.",
    "depth_q": "q value for a span narrower than that of units drawn at random.",
    "signal_filter": "Weights that turn the signals' residuals into activations.",
    "(signal|unit)_mean": "Mean count per second in the fitted windows.",
    "signal_dispersion": "Variance of the counts over their expectation.",
    "signal_burstiness": "1 / the shape of its negative binomial; 0 for a Poisson unit.",
    "signal_coupling": "How strongly it follows the population's gain; 0 without one.",
    "signal_gain_weight": "Weight of its counts in the population's gain.",
    r"encoder\d+_.*": "Part of the fitted state of a word encoder.",
    "raster_unit": "Place on the unit axis of each row of the topic's raster.",
    "raster_first": "First window of the raster.",
    "raster_windows": "Number of windows in the raster.",
    "spike_topic": "The topic whose raster holds this spike.",
    "spike_row": "Its row in that raster.",
    "spike_place": "Its time, in windows from the start of that raster.",
    "latent": "The latent variables in each window, from activity alone.",
    "fold": "The fold that held the window out, and decoded it.",
    "true_.*": "The label in each window; NaN or empty where it is missing.",
    "decoded_.*": "Decoded from activity alone. Only held-out windows test it.",
    "control_latent": "The latents of a fit on shuffled labels.",
    "control_label_.*": "The shuffled label that the control was fitted on.",
    "decoding_measure": "What the scores of this label measure.",
    "decoding_units": "The units of its scores.",
    "decoding_count": "Held-out windows that were scored; trials, for a label of whole trials.",
    "decoding_score": "Accuracy or median error in the held-out windows.",
    "decoding_control": "The same for a fit on shuffled labels.",
    "decoding_chance": "The same, on average, with the true values cut into pieces and shuffled.",
    "decoding_q": "q value of decodable.",
    "decodable": "Whether the label is decoded in held-out windows beyond chance.",
    "variance_explained": "Share of the activity's variance that the latents up to this one "
    "explain linearly; in the held-out windows, if the stored model has any.",
    "dimension_score": "The held-out score by which the number of components was chosen.",
    "training_mean": "Mean in the training windows, which stands in for unobserved activity.",
    "model_.*": "Part of the fitted state of the reducer.",
    "decoder_.*": "Part of the decoder from latents to labels.",
}
_OF_LABELS = {
    "tuning": {
        "": "Mean activation under each value of {}.",
        "_sem": "Standard error of that mean over trials; over windows for a measured series.",
        "_windows": "Windows in which each value of {} applied.",
        "_q": "q value for tuning to {}; NaN if that is untestable.",
        "_r2": "Variance that {} explains, beyond chance: of the activation's trial means, or "
        "of its windows for a measured series.",
    },
    "field": {
        "": "Weighted mean, over the ten top words, of P(word | {}).",
        "_baseline": "The same over all words.",
        "_mask": "Where the field reaches 0.8 of its maximum.",
        "_sign": "+1 where the units fire more in the field, -1 less, 0 without a field.",
        "_q": "q value of the field.",
        "_center_.*": "Centre of the field.",
        "_response": "Activation with a square of each shade in the field, less that with none.",
        "_prefers": "The shade that moves the topic more; empty unless that is significant.",
        "_prefers_q": "q value of that preference.",
    },
}


def annotate(result: xr.Dataset) -> xr.Dataset:
    """Give every variable its ``description``."""
    meanings = dict(_MEANINGS)
    for name, variable in result.data_vars.items():
        for suffix, text in _OF_LABELS.get(variable.attrs.get("role", ""), {}).items():
            meanings[re.escape(str(name)) + suffix] = text.format(variable.attrs["label"])
    for name in result.data_vars:
        for pattern, text in meanings.items():
            if re.fullmatch(pattern, str(name)):
                result[name].attrs.setdefault("description", text)
    return result
