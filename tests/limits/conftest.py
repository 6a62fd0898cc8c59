from tests.import_export.conftest import operator

__all__ = ["operator"]
