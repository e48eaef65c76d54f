from tests.edge.store.conftest import folder as folder
from tests.edge.store.conftest import members as members
