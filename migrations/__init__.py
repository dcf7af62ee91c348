"""The index's Alembic migrations, shipped as `runlens.migrations`. A released one never changes."""
