"""One module for each part of the site. A route reads a request, calls `contest`, and names a template."""

from kerneljudge.web.routes import (
    account,
    authoring,
    class_lists,
    cleanup,
    client,
    contests,
    contributions,
    courses,
    home,
    people,
    planning,
    problems,
    review,
    sign_in,
    submissions,
)

ROUTERS = [
    module.router
    for module in (
        home,
        client,
        sign_in,
        account,
        problems,
        submissions,
        contests,
        contributions,
        authoring,
        planning,
        courses,
        review,
        people,
        class_lists,
        cleanup,
    )
]
