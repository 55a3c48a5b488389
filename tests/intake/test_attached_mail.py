"""A mail that is forwarded as an attachment."""

from email.message import EmailMessage

import pytest

from langlane.intake.formats.mail_message import read_mail
from langlane.policies.models import Preparation
from langlane.text.preparation import prepare

ASK = "My card was stolen."


@pytest.mark.parametrize(("note", "read"), [("FYI", ASK), ("Close my account.",) * 2])
def test_it_is_read_when_the_note_only_points_at_it(note, read):
    inner, outer = EmailMessage(), EmailMessage()
    inner.set_content(ASK)
    outer.set_content(note)
    outer.add_attachment(inner)
    assert prepare(read_mail(1, bytes(outer)).cells["body"], Preparation()) == read
