"""Those tests of `test_forms` that run most of the pages' queries, again on PostgreSQL."""

import pytest

from tests.web import test_forms


@pytest.fixture(scope="module")
def scene_database(postgres):
    return postgres.new_database()


@pytest.mark.parametrize(
    "test",
    [
        test_forms.test_every_page_opens_in_english_and_keeps_markup_as_text,
        test_forms.test_sources_and_hidden_cases_reach_only_who_may_see_them,
        test_forms.test_a_proposal_is_revised_reviewed_and_credited,
        test_forms.test_organizers_buttons_take_effect,
        test_forms.test_a_search_knows_tags_and_actions_in_every_language,
    ],
)
def test_it_holds_on_postgres(scene, reader, test):
    assert scene.world.site.engine.name == "postgresql"
    test(scene, reader)


@pytest.mark.parametrize("junk", ["9" * 30, "%00"])
def test_what_postgres_cannot_store_is_never_a_fault(scene, reader, junk):
    test_forms.test_a_strange_address_is_never_a_fault(scene, reader, junk)
