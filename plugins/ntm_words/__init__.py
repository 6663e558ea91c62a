"""The vocabulary: words about spikes, LFP and calcium."""

import ntm_nwb as ntm
from ntm_words.calcium import CalciumWords
from ntm_words.lfp import BandWords
from ntm_words.rate import CountWords, RateWords
from ntm_words.synchrony import SynchronyWords
from ntm_words.timing import BurstWords, IntervalWords, OnsetWords, SilenceWords

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_word_encoders() -> dict[str, type]:
    return {
        "rate": RateWords,
        "count": CountWords,
        "onset": OnsetWords,
        "silence": SilenceWords,
        "burst": BurstWords,
        "interval": IntervalWords,
        "synchrony": SynchronyWords,
        "lfp": BandWords,
        "calcium": CalciumWords,
    }
