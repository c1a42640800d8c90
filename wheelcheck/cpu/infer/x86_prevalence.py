"""Infer what an x86-64 file was compiled for from how common its instructions are."""

from collections.abc import Callable
from math import sqrt

from wheelcheck.cpu.decode import x86
from wheelcheck.cpu.decode.traits import (
    ANY_FEATURE,
    BIT,
    COMPUTES,
    FALLBACK,
    MODERN,
    features_in,
    mask_of,
)
from wheelcheck.cpu.features import LEVELS
from wheelcheck.cpu.infer.prevalence import (
    LARGE_FILE,
    MANY_FUNCTIONS,
    UNIFORM_SHARE,
    WIDE_SPREAD,
    Inference,
    Prevalence,
    is_uniform,
    may_be_widespread,
    widespread,
)
from wheelcheck.cpu.infer.survey import FunctionTraits, Part, Survey
from wheelcheck.cpu.infer.x86_search import candidate_functions

_BEYOND_AVX = mask_of(LEVELS["x86-64-v3"] + LEVELS["x86-64-v4"]) & ~BIT["avx"]
_COPYING = mask_of(("sse3", "sse4_1"))  # The features that have instructions for moving data.
_V2 = mask_of(LEVELS["x86-64-v2"]) & ~BIT["cx16"]

_SMALLEST_SAMPLE = 32 << 10
_SPARSEST_STRIDE = 128
_STANDARD_ERRORS = 2.5
_MIN_COPYING_FUNCTIONS = 5
_SEARCH_SPEEDUP = 8  # How much faster a search is than decoding everything.
_DECODE_ALL_UP_TO = 2 << 20
_DECODE_ALL_WITH_DISPATCH_UP_TO = 512 << 10


def prevalence(survey: Survey, at_load: int, tests_features: bool) -> Prevalence:
    """Infer the features that the file was compiled for, decoding more of it as needed."""
    if (
        tests_features
        and not survey.complete
        and survey.code.size <= _DECODE_ALL_WITH_DISPATCH_UP_TO
    ):
        survey.sample(1)  # A sample could miss all of its few kernels.
    _sample_until_clear(survey)
    uniform = is_uniform(survey)
    if not tests_features:
        _search_for_rare_features(survey, uniform)
    found = {}
    if uniform and _too_common_for_kernels(survey, tests_features):
        reason = f"at least {UNIFORM_SHARE:.0%} of the functions with vector code use it"
        found["avx"] = Inference(reason, next(survey.functions_with(MODERN)))
    if found or at_load & BIT["avx"]:
        if survey.code.size <= LARGE_FILE or may_be_widespread(survey, _BEYOND_AVX):
            _search_parts(survey, _BEYOND_AVX, bool)
        found |= widespread(survey, _BEYOND_AVX)
    else:
        # The search for rare features has shown which of them the file has at all.
        possible = _COPYING if tests_features or uniform else _COPYING & survey.traits
        _search_parts(survey, possible, _only_copies)
        found |= widespread(survey, _COPYING, _only_copies)
    modern, fallback = survey.modern_and_fallback()
    needed_without_dispatch = ANY_FEATURE if uniform or not fallback else 0 if modern else _V2
    return Prevalence(found, uniform, needed_without_dispatch & survey.traits)


def _only_copies(mask: int) -> bool:
    """Whether it is an SSE function that only moves data, which is not worth dispatching."""
    return mask & (FALLBACK | COMPUTES) == FALLBACK


def _too_common_for_kernels(survey: Survey, tests_features: bool) -> bool:
    if survey.count(MODERN.__and__) < MANY_FUNCTIONS:
        return False
    # A file of dispatched kernels with scalar fallbacks also looks uniform. But kernels compute,
    # so AVX in functions that only copy data must come from a compiler flag.
    copiers = survey.count(lambda mask: mask & (MODERN | COMPUTES) == MODERN)
    return not tests_features or copiers >= _MIN_COPYING_FUNCTIONS


def _sample_until_clear(survey: Survey) -> None:
    stride = min(1 << (survey.code.size // _SMALLEST_SAMPLE).bit_length() >> 1, _SPARSEST_STRIDE)
    while not survey.complete:
        survey.sample(stride := max(stride, 1))
        if _share_is_clear(survey):
            return
        stride //= 2


def _share_is_clear(survey: Survey) -> bool:
    """Whether the share of AVX functions is too far from the threshold for chance to matter."""
    modern, fallback = survey.modern_and_fallback()
    total = modern + fallback
    margin = _STANDARD_ERRORS * sqrt(total * UNIFORM_SHARE * (1 - UNIFORM_SHARE))
    excess = modern - UNIFORM_SHARE * total
    if excess > margin:
        return _too_common_for_kernels(survey, tests_features=True)
    return -excess > margin and fallback >= 3


def _search_for_rare_features(survey: Survey, uniform: bool) -> None:
    """Look past the sample: without a feature test, one instruction can be a requirement."""
    whole = survey.code.size <= _DECODE_ALL_UP_TO
    wanted = (_BEYOND_AVX if uniform else _V2) & ~survey.traits
    if not survey.complete and not (uniform and whole):
        _search(survey, lambda part: wanted, bool)
    if not survey.complete and whole and survey.traits & ANY_FEATURE:
        survey.sample(1)


def _search_parts(survey: Survey, features: int, among: Callable[[int], object]) -> None:
    """Find every part that uses each of `features`, unless it is known to be widespread."""
    narrow = (f for f in features_in(features) if survey.spread(BIT[f], among) < WIDE_SPREAD)
    if not survey.complete and (wanted := mask_of(narrow)):
        _search(survey, lambda part: wanted & ~part.traits(among), among)


def _search(
    survey: Survey, wanted_in: Callable[[Part], int], among: Callable[[int], object]
) -> None:
    """In each part, decode the functions that may have a wanted feature until each is found."""
    code = survey.code

    def search(part: Part) -> FunctionTraits:
        decoded: FunctionTraits = {}
        functions, wanted = part.functions, wanted_in(part)
        if not functions or not wanted:
            return decoded

        def still_wanted() -> int:
            return wanted

        for index in candidate_functions(code, functions, still_wanted):
            if survey.seen[index] or index in decoded:
                continue
            if among is _only_copies and x86.computes(code.function(index)):
                continue
            decoded |= survey.decode([index])
            if among(mask := decoded[index][0]):
                wanted &= ~mask
        return decoded

    survey.gather(search, code.size // _SEARCH_SPEEDUP)
