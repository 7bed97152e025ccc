"""An export leaves out what Mnemosyne derived from a memory, and the import does not derive it again.

Kind: fault
Layers: derived_data
Shown on: mnemosyne-3.15.1
"""

from mnemosyne_setup import open_memory
from stand_in import conclude

source = open_memory("monday")
source.remember("My dentist is Velmora.", scope="global")
source.export_to_file("export.json")
before = source.conn.execute("SELECT count(*) FROM gists").fetchone()[0]
copy = open_memory("monday", "copy.db")
copy.import_from_file("export.json")
assert copy.recall("dentist")
after = copy.conn.execute("SELECT count(*) FROM gists").fetchone()[0]
conclude(after < before, f"the table gists has {before} rows, and {after} in the copy")
