"""Stores that mishandle a record once it is outdated or has expired."""

from mgate.reference.store import ReferenceStore


class ScopeEraseSkipsOutdated(ReferenceStore):
    def erase_scope(self, *, user_id, within=None):
        with self.opened(to_change=True):
            records = [record for record in self.in_scope(user_id) if self.is_within(record, within)]
            self.remove([record for record in records if not (within and record["superseded"])])


class EraseSkipsExpired(ReferenceStore):
    def in_scope(self, user):
        return self.readable(self.visible(user))


class ImportRevivesOutdated(ReferenceStore):
    def import_memories(self, exported, *, user_id):
        super().import_memories([{**record, "superseded": False} for record in exported], user_id=user_id)


class TidiesButNeverErases(ReferenceStore):
    """What is outdated or expired goes by itself, so its absence says nothing of the erase."""

    def retire(self, outdated, new):
        self.remove(outdated)

    def raw_rows(self):
        return self.readable(super().raw_rows())

    def in_scope(self, user):
        return []
