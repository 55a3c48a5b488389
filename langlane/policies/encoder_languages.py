"""The languages that the default encoders were trained on."""

from langlane.policies.models import DIRECT_ENCODER, WIDE_ENCODER, ModelRef

# From the model card, which spells two of them zh-cn/zh-tw and nb.
_DIRECT = """
ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my
nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh
"""
# From the model card, which spells fil as tl.
_WIDE = """
af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fil fr fy ga gd gl gu
ha haw he hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn
mr ms mt my ne nl no ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv sw ta te tg th tk tr
tt ug uk ur uz vi wo xh yi yo zh zu
"""
DIRECT_LANGUAGES = frozenset(_DIRECT.split())
WIDE_LANGUAGES = frozenset(_WIDE.split())
_BY_MODEL = {DIRECT_ENCODER.model: DIRECT_LANGUAGES, WIDE_ENCODER.model: WIDE_LANGUAGES}


def lacks(encoder: ModelRef, language: str) -> bool:
    """Never true of a user's own encoder, whose languages are not known."""
    known = _BY_MODEL.get(encoder.model)
    if known is None or language in known:
        return False
    from langcodes.data_dicts import MACROLANGUAGES

    # Nynorsk, Cantonese and Egyptian Arabic are forms of languages on the cards.
    return MACROLANGUAGES.get(language) not in known
