"""The messages here are model-written."""

import pytest

from langlane.policies.models import UNPREPARED, Preparation
from langlane.text.preparation import prepare

ON = Preparation()
ASK = "My parcel has not arrived."
OLD = "Your invoice is attached."


@pytest.mark.parametrize(
    "after",
    [
        f"On Mon, 4 May 2026 at 09:12, Support <help@example.com> wrote:\n> {OLD}",
        f"On Mon, May 4, 2026 at 9:12 AM Example Support <\nhelp@example.com> wrote:\n\n> {OLD}",
        f"> On 4 May 2026, at 09:12, Support <help@example.com> wrote:\n>\n> {OLD}",
        f"Am 04.05.2026 um 09:12 schrieb Kundendienst:\n{OLD}",
        f"Le lun. 4 mai 2026 à 09:12, Aide <a@example.com> a écrit\xa0:\n{OLD}",
        f"El lun, 4 may 2026 a las 9:12, Ayuda (<a@example.com>) escribió:\n{OLD}",
        f"W dniu 4.05.2026 o 09:12, Pomoc pisze:\n> {OLD}",
        f"пн, 4 мая 2026 г. в 09:12, Поддержка <a@example.com>:\n{OLD}",
        f"2026年5月4日(月) 9:12 サポート <a@example.com>:\n{OLD}",
        f"客服 <a@example.com> 于2026年5月4日周一 09:12写道：\n{OLD}",
        f"-----Original Message-----\nFrom: Support\nSent: Monday\nSubject: Invoice\n\n{OLD}",
        f"{'_' * 32}\nVon: Hilfe <a@example.com>\nGesendet: Montag\nAn: Ann\nBetreff: X\n\n{OLD}",
        f"*De :* Aide\n*Envoyé :* lundi 4 mai\n*À :* Ann\n*Objet :* Facture\n\n{OLD}",
        f"发件人： 客服 <a@example.com>\n发送时间： 2026年5月4日\n主题： 发票\n\n{OLD}",
        f"---------- Forwarded message ---------\nFrom: A <a@example.com>\nDate: Monday\n\n{OLD}",
        "-- \nExample Ltd, Accounts and Invoices\nAll invoices are payable within thirty days.",
        "Kind regards,\nAnn Lee\nHead of Billing | Example Ltd\nTel: +44 20 7946 0000",
        "Thanks in advance,\nann",
        "Thanks and regards, Ann",
        "Mit freundlichen Grüßen\n\nMia Roth\nBuchhaltung",
        "С уважением,\nАнна",
        "よろしくお願いいたします。\n山田",
        "Ann Lee\nAccounts Payable\n+44 20 7946 0000",
        "- Ann",
        "Un cordial saludo\nLucía",
        "Mit freundlichen Grüßen Anna Roth",
        "Veuillez agréer, Madame, Monsieur, mes salutations distinguées.\nLuc",
        "----------\n株式会社サンプル 経理部\nTEL: 03-1234-5678",
        "Su pagarba,\nOna",
        "Ann Lee\nAccounts Payable",
        "Sent from my iPhone",
        "Von meinem iPad gesendet",
        "This email and any attachments are confidential and meant only for the\naddressee. If "
        "you received it by mistake, please delete it.",
        "Diese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige Adressat "
        "sind, informieren Sie bitte den Absender.",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_follows_the_message_is_dropped(after, line_end):
    assert prepare(f"{ASK}\n\n{after}".replace("\n", line_end), ON) == ASK


@pytest.mark.parametrize(
    "mail",
    [
        f"Hi team,\n\nI hope you are well. {ASK} Thanks!",
        f"Dear Sir or Madam,\n{ASK}",
        f"Hello Ann, {ASK}\nCheers",
        f"Sehr geehrte Damen und Herren,\n\n{ASK}",
        f"您好：\n{ASK}\n谢谢！",
        f"On 4 May, Support wrote:\n> {OLD}\n\n{ASK}\n\n> More.",
        f"FYI, see below.\n\nBegin forwarded message:\n\n> From: a@b.org\n> To: B\n>\n> {ASK}",
        f"From: Ann <ann@example.com>\nTo: help@example.com\n\n{ASK}",
        f"> {ASK}",
        f"To the service desk:\n{ASK}",
        f"{ASK} Best regards, Ann Lee, Billing Department",
        f"Laba diena,\n\n{ASK}",
        f"{ASK} On Mon, 4 May 2026 at 09:12, Support <help@example.com> wrote: {OLD}",
        f"{ASK} From: Support Sent: Monday To: Ann Subject: Invoice {OLD}",
        f"{ASK} Sent from my iPhone",
        f"<html><head><title>Invoice</title><style>p{{color:red}}</style></head><p>{ASK}&nbsp;",
        f'<div>{ASK}</div><div class="gmail_quote"><div>{OLD}</div></div>',
        f'<p>{ASK}</p><div class="gmail_signature">Billing and invoices</div>',
        f'<blockquote type="cite">{OLD}</blockquote><p>My <b>parcel</b> has\nnot arrived.</p>',
        f'<div style="display:none">{OLD}</div><!-- {OLD} --><table><tr><td>{ASK}</td></tr>',
        f"<p>{ASK}</p><hr><div><b>From:</b> A &lt;a@example.com&gt;<br><b>Sent:</b> now</div>{OLD}",
        f"&lt;p&gt;{ASK}&lt;/p&gt;",
        f"<html><body></body></html>{ASK}",
        pytest.param("<div>" * 5000 + ASK + "</div>" * 5000, id="deeply nested"),
        f"{ASK} <mailto:billing@example.com> [cid:image001.png]",
        f"Name: Ann Lee\nEmail: ann@example.com\nMessage: {ASK}",
        f"Yhteydenotto\nNimi: Anna\nSähköposti: a@example.com\nViesti:\n{ASK}",
        f"*Nimi*\nAnna\n\n*Viesti*\n{ASK}\n\n*Kaupunki*\nTurku",
        f"{ASK}\n\nDevice: Pixel 8\nApp version: 4.2.1",
        f"VS: Lasku 12\n{ASK}\n\n4.5.2026 10.02 Tuki <a@example.com> kirjoitti:\n{OLD}",
        f"{ASK}\n\nLähettäjä: Tuki\nLähetetty: 4.5.2026 10.02\nSaaja: A\nAihe: X\n\n{OLD}",
        f"{ASK}\n\n--- Vastaa tämän rivin yläpuolelle ---\n{OLD}",
        f"VAROITUS: Tämä viesti tuli organisaation ulkopuolelta.\n{ASK}",
        f"{ASK}\njava.io.IOException: closed\n    at com.example.Shop.pay(Shop.java:4)",
        f"{{color:red}}{ASK}{{color}} !shot.png|width=64! [~accountid:7]",
        f"<@U04ABC> <:sad:918273> :sob: @help_desk {ASK}",
        "My par\u200bcel\xad has\0not ar\u200drived.\ufeff\ud83d",
        "Ｍｙ　ｐａｒｃｅｌ　𝐡𝐚𝐬 not arrived.",
        ASK.upper(),
    ],
)
def test_the_message_is_found(mail):
    assert prepare(mail, ON) == ASK


@pytest.mark.parametrize(
    "text",
    [
        "bug login 7",
        "Hi, I need my IBAN and the PIN",
        "NASAの発表によると、打ち上げは延期された！",
        "نمی\u200cتوانم وارد شوم",
        "ප්\u200dරශ්නය क्\u200dष",
        "The <table> is empty and the <script> tag breaks if a < b",
        "I paid AT&T on 3/4 for a&copy",
        ">5 days and no parcel",
        "Please change my trip.\nFrom: Paris\nTo: Rome\nDate: 4 May",
        "On 3 May 2026 your agent wrote:\nyou will be refunded\nNothing came.",
        "Sent from my account yesterday, but it never arrived.\nWhere is it?",
        "Hi my card is lost\nBlock it",
        "I get this:\nPayment Failed",
        "I sent a confidential file by mistake to an unauthorised person.\nCan you delete it?",
        "An unauthorised payment was taken in error. This message denies liability.\nRefund it.",
        "Best way to pay?\nCard or cash",
        "https://example.com/only/a/link",
        "Thanks!",
    ],
)
def test_the_senders_own_words_are_kept(text):
    assert prepare(text, ON) == text


@pytest.mark.parametrize(
    "mail",
    [
        f"All is fine.\n\nRegards,\nAnn\n\nP.S. {ASK}",
        f"All is fine.\nThanks!\nBut the parcel has not arrived. {ASK}",
        f"Fwd: Order 7\n\n----- Forwarded message -----\nFrom: a@example.com\nTo: b\n\n{ASK}",
        f"<div>The app shows:</div><blockquote>{ASK}</blockquote>",
        f"Steps\n--\n{ASK}",
        f"<p>The <textarea> is gone.</p><p>{ASK}</p>",
    ],
)
def test_a_request_in_an_odd_place_survives(mail):
    assert ASK in prepare(mail, ON)


def test_a_link_leaves_its_host():
    assert prepare(f"{ASK} https://Example.com/login?reset=1", ON) == f"{ASK} www.example.com"


def test_wrapped_lines_are_joined():
    lines = ["I ordered a lamp three weeks ago and it has still not been delivered to", "my house."]
    assert prepare("\n".join(lines), ON) == " ".join(lines)


def test_each_part_can_be_turned_off():
    mail = "<p>See www.example.com/offer now</p><p>Regards,<br>Ann</p>"
    assert prepare(mail, UNPREPARED) == mail
    assert prepare(mail, Preparation(strip_links=False)) == "See www.example.com/offer now"
    assert prepare(mail, Preparation(strip_mail=False)) == "See www.example.com now\nRegards,\nAnn"
