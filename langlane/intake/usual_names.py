"""The names that help desks, chat services and data sets give to a message's parts."""

import re
import unicodedata
from functools import lru_cache

from langlane.intake.records import TEXT_COLUMN, column_key

_DECORATION = re.compile("[\u0300-\u036f.:*'’°]")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Also equal for `Descripción` and `descripcion`, and for `Id. zgłoszenia:` with no stops."""
    plain = _DECORATION.sub("", unicodedata.normalize("NFKD", name))
    return column_key(plain).replace("ı", "i")


def _names(listed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in listed.split(","))


def _any_of(listed: str) -> str:
    return f"(?:{'|'.join(re.escape(name_key(name)) for name in _names(listed))})"


# Each group holds forms of one thing, best first. Two groups of one rank in a file are ambiguous.
ENGLISH_BODIES = (
    _names("description_text, description, ticket description, description_html"),
    _names("plain_body, body_text, body, message body, email body, html_body, body_html"),
    _names("message, message text"),
    _names("content"),
    _names("ticket text"),
    _names("utt, utterance"),
)
_WESTERN_TEXTS = _names("texte, texto, testo, tekst")
_WESTERN_BODIES = (
    _names("Beschreibung, descripción, descrição, descrizione"),
    _names("Nachricht, mensaje, mensagem, messaggio"),
    _WESTERN_TEXTS,
)
_OTHER_TEXTS = _names("текст, teksti, metin, teks, テキスト, 文本, 텍스트, النص")
_OTHER_BODIES = (
    _names(
        """opis, beschrijving, omschrijving, описание, опис, popis, leírás, descriere, descripció,
        beskrivning, beskrivelse, kuvaus, kirjeldus, lýsing, aprašymas, apraksts, açıklama,
        περιγραφή, deskripsi, mô tả, 説明, 描述, 说明, 說明, 问题描述, 설명, الوصف, תיאור, विवरण,
        คำอธิบาย, รายละเอียด"""
    ),
    _names(
        """wiadomość, bericht, сообщение, повідомлення, zpráva, üzenet, mesaj, meddelande, besked,
        melding, viesti, μήνυμα, pesan, メッセージ, 消息, 留言, 메시지, الرسالة, הודעה, ข้อความ"""
    ),
    _names(
        """contenido, contenu, conteúdo, contenuto, Inhalt, inhoud, treść, содержание, cuerpo,
        corpo, corps, nội dung, 本文, 内容, 內容, 正文, 내용, 본문"""
    ),
    _OTHER_TEXTS,
)
# Beside a body, these are something else: Jira's `Comment` holds the replies.
_LESSER_BODIES = (
    _names("comment, comment text"),
    _names("review, review text"),
    *((name,) for name in _names("sentence, question, query, tweet")),
)
_RARE_BODIES = (
    _names("case description, issue description, incident description, problem description"),
    _names("full text, text body, comment body, selftext"),
)
BODY_RANKS = (
    ((TEXT_COLUMN,),),
    (*ENGLISH_BODIES, *_WESTERN_BODIES),
    _LESSER_BODIES,
    _OTHER_BODIES,
    _RARE_BODIES,
)
TEXTS = tuple(name for rank in BODY_RANKS for group in rank for name in group)
FOREIGN_BODIES = tuple(name for group in (*_WESTERN_BODIES, *_OTHER_BODIES) for name in group)
# The word for "text" heads a data set's column, not a help desk's.
DATA_SET_TEXTS = (TEXT_COLUMN, *_WESTERN_TEXTS, *_OTHER_TEXTS)

SUBJECTS = _names(
    """subject, ticket subject, summary, title, Betreff, Zusammenfassung, Titel, objet, sujet,
    asunto, assunto, oggetto,
    short description, case subject, case title, ticket title, issue summary, issue title,
    resumen, résumé, resumo, riepilogo, sommario, samenvatting, podsumowanie, souhrn, súhrn,
    összefoglalás, összegzés, rezumat, resum, sammanfattning, sammendrag, oversigt, yhteenveto,
    kokkuvõte, samantekt, sažetak, povzetek, özet, σύνοψη, περίληψη, резюме, сводка, ringkasan,
    tóm tắt, 要約, 概要, 摘要, 요약, الملخص, תקציר, सारांश, สรุป,
    Kurzbeschreibung, descripción breve, breve descripción, descripción corta, description courte,
    brève description, description brève, descrição resumida, descrição curta, breve descrizione,
    descrizione breve, korte beschrijving, korte omschrijving, krótki opis, краткое описание,
    簡単な説明, 简短描述, 简要描述, 간단한 설명,
    título, titre, titolo, tytuł, заголовок, předmět, tárgy, subiect, otsikko, rubrik, başlık,
    judul, subjek, tiêu đề, 件名, タイトル, 标题, 標題, 主旨, 제목"""
)
# These mean both "subject" and "topic", and a topic may be the very label that is sought.
SUBJECTS_OR_TOPICS = _names(
    "тема, temat, tema, onderwerp, ämne, emne, aihe, konu, θέμα, 主题, 主題, الموضوع, נושא, หัวข้อ"
)

IDS = _names("id, message id, ticket id, issue key, issue id, ticket number, #")
_TICKET = _any_of(
    """ticket, issue, case, incident, request, work item, conversation, incidencia, incidente,
    caso, solicitud, actividad, demande, requête, dossier, item, problema, chamado, solicitação,
    pendência, tíquete, richiesta, segnalazione, Vorgang, Fall, Anfrage, Kundenvorgang, zgłoszenia,
    sprawy, incydentu, melding, проблемы, задачи, запроса, заявки, обращения, тикета, инцидента,
    požadavku, ärende, sak, sag, talep, kayıt, 課題, チケット, ケース, インシデント, 问题, 問題,
    事务, 议题, 議題, 工单, 工單, 个案, 이슈, 티켓, 사례"""
)
_OF = _any_of("de, de la, del, du, da, do, di, della")
# What people quote comes before what a database counts by.
_ID_WORDS = (
    _any_of(
        """key, clave, clé, chave, chiave, Schlüssel, sleutel, code, klucz, ключ, klíč, nyckel,
        nøkkel, nøgle, anahtarı, キー, 关键字, 密钥, 键, 金鑰, 키"""
    ),
    _any_of(
        """number, no, nr, num, n, #, número, Nummer, numer, номер, číslo, numarası, 番号, 编号,
        編號, 号, 번호"""
    ),
    _any_of("id, identifiant, identificador, identyfikator, идентификатор, kimliği"),
)
# `Clave de incidencia`, `Vorgangs-ID`, `CaseNumber`. Alone, `item` may be a shop's.
TICKET_IDS = tuple(
    re.compile(f"(?!item|{word}item){word}{_OF}?{_TICKET}|(?!item){_TICKET}s?{word}")
    for word in _ID_WORDS
)
# These may as well head a telephone number, a time or a count of the rows.
POSSIBLE_IDS = re.compile(
    "(?!code$|item$)(?:"
    + "|".join((*_ID_WORDS, _TICKET, _any_of("sys_id, uuid, guid, ts, client_msg_id, id_str")))
    + ")"
)
ID_WORD = re.compile(f"{_any_of('id, key, number, no, nr, ref, reference')}$")

LANGUAGES = _names("language, lang, language code")
OWN_LABELS = _names("label, true label")
OTHER_LABELS = tuple((name,) for name in _names("labels, category, intent, class"))
LABELS = (*OWN_LABELS, *(name for (name,) in OTHER_LABELS))

# Parts of names. They only keep a column from being guessed, so a false match costs little.
REPLY_WORD = re.compile(
    _any_of(
        """solution, solución, solução, soluzione, Lösung, oplossing, rozwiązanie, решение, answer,
        reply, replies, response, respuesta, resposta, réponse, risposta, Antwort, antwoord,
        odpowiedź, ответ, note, nota, Notiz, comment, coment, Komment, koment, коммент, agent,
        translat, _parts, attachment, history, 解決, 解决, 回答, 回复, コメント, 评论, 备注"""
    )
)
OTHER_THING_WORD = re.compile(
    _any_of(
        """user, author, account, assignee, requester, reporter, creator, owner, sender, contact,
        customer, client, Kunde, klant, company, organi, name, nombre, nome, address, adres,
        dirección, phone, telef, order, pedido, commande, Bestell, ordine, zamówien, заказ, invoice,
        factur, Rechnung, product, produ, sku, tracking, project, status, priority, type, parent,
        channel, group, team, thread, session"""
    )
)
