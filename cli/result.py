"""`kerneljudge result`"""

import click

from kerneljudge.cli.client import Client, Refused, server_option
from kerneljudge.cli.submit import follow_to_verdict, result_as_json
from kerneljudge.judge.text import say


@click.command("result")
@click.argument("submission_id", metavar="[ID]", type=int, required=False)
@result_as_json
@server_option
def command(submission_id: int | None, as_json: bool, server: str | None) -> None:
    """Show the result of a submission, or of your latest, once it is there.

    The exit status is that of `submit`.
    """
    client = Client(server)
    if submission_id is None:
        latest = client.signed_in().call("GET", "submissions", params={"own": True, "per_page": 1})
        if not latest:
            raise Refused(say("You have submitted nothing to $server.", server=client.server))
        submission_id = latest[0]["id"]
    follow_to_verdict(client, client.call("GET", "submissions", submission_id), as_json)
