"""Words about how much each unit fires."""

import ntm_nwb as ntm
from ntm_words.rate import CountWords, RateWords

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_word_encoders() -> dict[str, type]:
    return {"rate": RateWords, "count": CountWords}
