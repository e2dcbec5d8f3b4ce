def test_a_disqualification_is_found_by_its_entrant_its_problem_and_its_reason(world):
    solved = world.solve(world.user("Émile"), 10)
    world.organizer.put(f"/submissions/{solved}/disqualification", reason="抄袭 100%")
    for search in ("éMILE disqualify", "tanh", "抄袭", "0%", f"submission #{solved}"):
        (entry,) = world.organizer.get("/audit", search=search)
        assert entry["details"] == {"entrant": "Émile", "problem": "tanh", "reason": "抄袭 100%"}
