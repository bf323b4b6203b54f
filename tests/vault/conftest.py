import pytest

from tests.vault.world import CLINIC_JOB, CLINICS, World, pooled, tables_of


@pytest.fixture(scope="session")
def clinics():
    return tables_of(CLINICS, "patient")


@pytest.fixture(scope="session")
def clinic_tree(clinics):
    return pooled(clinics, **CLINIC_JOB)


@pytest.fixture
def world(clinics, tmp_path):
    return World(clinics, tmp_path)
