from tools.causes import against_truth


def test_a_skin_edit_keeps_to_true_skin_in_every_tone(assets):
    """A person's twins differ in their skin alone, so they show where it is without any mask."""
    found = list(against_truth(4))
    assert [category for category, _, _ in found] == [1, 2, 3, 4]
    for _, on_skin, elsewhere in found:
        assert 8 < on_skin < 11
        assert elsewhere < 0.25
