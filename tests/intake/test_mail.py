import gzip
import mailbox
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langlane.intake.formats.mail_message import MAX_MAIL_BYTES, read_mail
from langlane.intake.message_file import MessageFile


def mail(body="Wo ist mein Päckchen?", **options):
    message = EmailMessage()
    message["Message-ID"], message["From"] = "<007@example.org>", "Zoë <z@example.org>"
    message["Subject"] = "Verspätet"
    message.set_content(body, **options)
    return message


@pytest.mark.parametrize("name", ["m.eml", "no-extension"])
@pytest.mark.parametrize(
    ("charset", "cte"), [("utf-8", "8bit"), ("utf-8", "base64"), ("latin-1", "quoted-printable")]
)
def test_a_mail_gives_its_subject_and_plain_text(save, name, charset, cte):
    message = mail(charset=charset, cte=cte)
    message.add_alternative("<p>HTML</p>", subtype="html")
    message.add_attachment("a log", filename="log.txt")
    [row] = MessageFile(save(bytes(message).replace(b"\n", b"\r\n"), name))
    assert row.message.id == "007@example.org"
    assert row.message.text == "Verspätet\nWo ist mein Päckchen?"
    assert row.message.input["from"] == "Zoë <z@example.org>"


def test_html_an_attached_mail_and_undeclared_bytes_are_read(save, tmp_path):
    forwarded = mail("")
    forwarded.add_attachment(mail("inner"))
    save(bytes(mail("<p>Hi</p>", subtype="html")), "1.eml")
    save(bytes(forwarded), "2.EML")
    save("Subject: Grüße\nContent-Type: text/plain; charset=nope\n\n密码忘了", "3.eml")
    texts = [row.message.text for row in MessageFile(tmp_path)]
    assert texts == ["Verspätet\n<p>Hi</p>", "Verspätet\ninner", "Grüße\n密码忘了"]


@pytest.mark.parametrize("block", [64, 100, 1 << 18])
def test_an_mbox_is_split_only_between_mails(save, tmp_path, monkeypatch, block):
    monkeypatch.setattr("langlane.intake.formats.mail_files._BLOCK_BYTES", block)
    bodies = ["one\n\nFrom Monday at 10:30 on", "> quoted"]
    box = mailbox.mbox(tmp_path / "Inbox")
    for body in bodies:
        box.add(mail(body))
    box.close()
    for path in tmp_path / "Inbox", save(gzip.compress((tmp_path / "Inbox").read_bytes()), "a.gz"):
        assert [row.message.input["body"] for row in MessageFile(path)] == bodies


def test_a_large_attachment_is_passed_over_but_a_text_is_never_cut(save):
    message = mail()
    message.add_attachment(bytes(MAX_MAIL_BYTES), "image", "png")
    [row] = MessageFile(save(bytes(message), "m.eml"))
    assert row.message.text.endswith("Päckchen?")
    [rejection] = MessageFile(save(b"Subject: a\n\n" + b"b" * MAX_MAIL_BYTES, "m.eml"))
    assert "limit of 8,000,000 bytes" in rejection.cause


@pytest.mark.parametrize("kind", ["message/rfc822\n", "multipart/mixed; boundary=b{0}\n\n--b{0}"])
def test_endless_nesting_is_rejected(kind):
    content = "Subject: a\n" + "".join(f"Content-Type: {kind.format(n)}\n" for n in range(2000))
    assert "nested parts" in read_mail(1, content.encode()).cause


PIECES = [
    *(b"Subject: ", b"=?utf-8?b?", b"=?x?q?=FF?=", b"?=", b"\n", b"\n\n", b"\xff", b"\0", b"--b"),
    *(b"\nContent-Type: ", b"multipart/alternative", b"message/rfc822", b"text/plain", b"a"),
    *(
        b"; boundary=b",
        b"; charset=",
        b"; charset*=",
        b"hex",
        b"\nContent-Transfer-Encoding: base64",
    ),
]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_malformed_mail_is_a_row_or_a_rejection(pieces):
    assert read_mail(1, b"From: " + b"".join(pieces)).number == 1


@pytest.mark.parametrize(
    ("plain", "html", "is_stub"),
    [
        ("Ujumbe huu unahitaji programu nyingine.", "<p>Kifurushi changu hakijafika</p>", True),
        ("请使用其他邮件程序查看此邮件。", "<p>我的包裹还没有到</p>", True),
        ("https://mail.example/view/123", "<p>Refund</p>", True),
        ("View it online", "<p>View it online</p><p>My parcel has still not arrived</p>", True),
        ("My *parcel* is\nlate <https://a.example>", "<p>My <b>parcel</b> is late</p>", False),
        ("Mein Päckchen fehlt", "<style>p {color: red}</style><p>Mein P&auml;ckchen fehlt", False),
        ("My parcel is late", '<p><img src="cid:1"></p>', False),
    ],
)
def test_a_plain_part_that_only_points_at_the_html_gives_way_to_it(plain, html, is_stub):
    message = mail(plain)
    message.add_alternative(html, subtype="html")
    assert read_mail(1, bytes(message)).cells["body"] == (html if is_stub else plain)
