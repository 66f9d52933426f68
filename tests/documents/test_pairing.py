import numpy as np

from tf_caps.documents import pairing, synthetic
from tf_caps.documents.alignment import GAP, completed
from tf_caps.documents.transcriptions import Written


def seen(text, y=0.5):
    kinds = np.array([GAP if each == " " else ord(each) for each in text])
    path = np.column_stack([np.linspace(0.1, 0.9, 50), np.full(50, y)])
    return pairing.Seen(kinds, 10 * np.arange(len(text)), path)


def test_lines_find_their_texts_among_false_missing_and_swapped_ones():
    lines, others = synthetic.prose(0, 24), synthetic.prose(1, 3)
    found = [*lines[:5], "i. l", others[0], "...", *lines[5:20], *lines[21:]]
    written = [others[1], *lines[:10], lines[11], lines[10], *lines[12:]]
    (pairs,) = pairing.paired([(list(map(seen, found)), list(map(Written, written)))])
    assert {found[a]: written[b] for a, b in pairs.items()} == {x: x for x in lines if x in found}


def test_the_text_of_another_page_spoils_no_other():
    texts = [synthetic.prose(seed, 15) for seed in range(4)]
    pages = [
        (list(map(seen, texts[a])), list(map(Written, texts[b])))
        for a, b in ((0, 0), (1, 3), (2, 2))
    ]
    assert [len(each) for each in pairing.paired(pages)] == [15, 0, 15]


def test_a_number_and_a_title_on_one_line_are_joined():
    written = [Written("TITLE", (0.3, 0.4, 0.7, 0.6)), Written("12", (0.1, 0.45, 0.2, 0.55))]
    written.append(Written("below", (0.1, 0.7, 0.9, 0.8)))
    joined = pairing.as_found([seen("12 TITLE")], written, 1)
    assert [line.text for line in joined] == ["12 TITLE", "below"]


def test_letters_that_no_glyph_took_are_kept():
    assert "".join(completed(["b", "", "d"], "abcde")) == "abcde"
