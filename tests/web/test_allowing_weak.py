def test_a_weak_version_is_used_from_its_page(world, reader_of):
    world.organizer.upload("loose")
    world.check(sound=False)
    organizer = reader_of(world.organizer)
    organizer.fill_in(organizer.get("/manage/problems/loose"), "/manage/problems/loose/versions/1/use")
    assert world.organizer.get("/problems/loose/versions/1")["current"]
    assert "Allowed a weak problem" in organizer.get("/manage/audit").text
