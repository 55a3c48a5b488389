from tests.erasing.searching import files_holding, tables_holding
from tests.released.fixture import restore


def test_the_upgrade_removes_text_that_had_outlived_its_deletion(site):
    release = restore(site)
    leftovers = ("IBAN DE89", "4111 1111")
    assert all(word in str(release.rows) for word in leftovers)

    with site.client() as client:
        client.migrate()

        for word in leftovers:
            assert (tables_holding(client, word), files_holding(client, word)) == (set(), [])
