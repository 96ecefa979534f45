"""Checking that the protected folder got only what was approved, without the server's code."""

from collections import defaultdict

from soak.checker import Fault
from soak.journal import ANSWERED, APPROVERS, PROTECTED


def check_approvals(journal, final):
    """Each revision that changed the folder's rows had a standing approval from every approver.

    An approval stands if it is of exactly what the rows show, and was asked for after the
    proposal's last edit and before its apply was acknowledged.
    """
    written, ended = defaultdict(dict), defaultdict(set)
    for title, content, from_seq, to_seq in final.versions:
        if title.startswith(PROTECTED):
            written[from_seq][title] = content
            ended[to_seq].add(title)
    approvals = defaultdict(list)
    for approval in journal.approvals:
        if approval.outcome == ANSWERED:
            approvals[approval.proposal_id].append(approval)
    acknowledged = {ack.proposal_id: ack.ended for ack in reversed(journal.acknowledged())}

    for seq, revision_id, proposal_id in final.revisions:
        if seq not in written and seq not in ended:
            continue
        change = written[seq], ended[seq] - written[seq].keys()
        edited_at = journal.edited_at.get(proposal_id, 0)
        standing = {
            approval.approver
            for approval in approvals[proposal_id]
            if (approval.plan.writes, set(approval.plan.removes)) == change
            and edited_at < approval.began < acknowledged.get(proposal_id, 0)
        }
        if missing := sorted(set(APPROVERS) - standing):
            yield Fault("unapproved", f"{revision_id} lacks a standing approval from {missing}")
