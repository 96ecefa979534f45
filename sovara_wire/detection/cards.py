"""Payment card numbers."""

import re
from collections.abc import Iterator

from sovara_wire.detection import Span

# The first digit comes before the look behind, so that the search can skip to it.
_NUMBER = re.compile(
    r"""[2-6] (?: (?<![\w].)(?<!\w[.-].) | (?<=\\[nt].) ) [0-9]{3}
    (?: [0-9]{10,12} | (?P<gap>[.-]|[ ]-[ ]|[ ]{1,3})
        (?: [0-9]{4}(?P=gap)[0-9]{4}(?P=gap)[0-9]{4} | [0-9]{6}(?P=gap)[0-9]{4,5} ) )
    (?P<longer>(?(gap)(?P=gap))[0-9]{3}(?![\w/]))?
    (?!\w|[.-][0-9])""",
    re.VERBOSE,
)
_ISSUED = re.compile(
    r"""4.{15}(?:...)?                                      # Visa
      | (?:5[1-5]..|222[1-9]|22[3-9].|2[3-6]..|27[01].|2720).{12}  # Mastercard
      | 3[47].{13}                                          # American Express
      | (?:6011|64[4-9].|65..|62..).{12}(?:...)?            # Discover and UnionPay
      | 35(?:2[89]|[3-8].).{12}                             # JCB
      | 3(?:0[0-5]|[689].).{11}(?:..)?                      # Diners Club""",
    re.VERBOSE,
)
# One number in ten passes the checksum by chance, so a name that says otherwise is believed.
_OTHER_NUMBER = re.compile(
    r"(?:(?<![a-z])(?i:id|order|invoice|tracking|ticket|ref|reference|serial|imei|timestamp|time"
    r"|ts|seed|size|bytes|offset|run|build|trace|span|transaction|lesson|revision|proposal)|[a-z]I[dD])s?"
    r"""(?i:[ _-]?(?:number|no\.?))?[\\"' :=#/\[]{1,8}$"""
)
# The numbers that Stripe and other payment providers publish for testing.
_TEST_CARD = re.compile(
    r"400000\d{10}|4242424242424242|4111111111111111|4012888888881881|4444333322221111"
    r"|5555555555554444|5105105105105100|5200828282828210|5454545454545454|2223003122003222"
    r"|378282246310005|371449635398431|378734493671000|6011111111111117|6011000990139424"
    r"|30569309025904|38520000023237|3056930009020004|36227206271667|3530111333300000"
    r"|3566002020360505|6200000000000005|4000056655665556|6011981111111113|6555900000604105"
)
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def card_numbers(text: str) -> Iterator[Span]:
    # Most text has no eight digits together, which this tells far faster than the pattern does.
    if b"0" * 8 not in text.encode().translate(_DIGITS_AS_ZEROS, delete=b" .-"):
        return
    for found in _NUMBER.finditer(text):
        start = found.start()
        before = text[max(0, start - 30) : start]
        if not found["gap"] and _OTHER_NUMBER.search(before) and "card" not in before.lower():
            continue
        # Three more digits are either part of a long number, or the security code after it.
        ends = [found.end()]
        if found["longer"] and found["gap"]:
            ends.append(found.start("longer"))
        for end in ends:
            digits = re.sub("[ .-]", "", text[start:end])
            is_plausible = found["gap"] or len(digits) <= 16 or "card" in before.lower()
            if is_plausible and _ISSUED.fullmatch(digits) and _passes_luhn(digits):
                kind = "test-card" if _TEST_CARD.fullmatch(digits) else "card-number"
                yield Span(start, end, kind)
                break


def _passes_luhn(digits: str) -> bool:
    plain = sum(map(int, digits[-1::-2]))
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (plain + doubled) % 10 == 0
