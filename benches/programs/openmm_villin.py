"""OpenMM: Langevin dynamics of villin in water, with particle-mesh Ewald."""

import sys
from pathlib import Path

import openmm
from openmm import app, unit
from result import timed

STEPS = int(sys.argv[1]) if sys.argv[1:] else 8000

villin = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(
    villin.topology,
    nonbondedMethod=app.PME,
    nonbondedCutoff=0.9 * unit.nanometer,
    constraints=app.HBonds,
)
integrator = openmm.LangevinMiddleIntegrator(
    300 * unit.kelvin, 1 / unit.picosecond, 0.002 * unit.picoseconds
)
integrator.setRandomNumberSeed(1)
context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
context.setPositions(villin.positions)


def energy_after(steps: int) -> float:
    integrator.step(steps)
    energy = context.getState(getEnergy=True).getPotentialEnergy()
    return float(energy.value_in_unit(unit.kilojoule_per_mole))


# The trajectory is chaotic, so only an early energy can be compared.
early = energy_after(2)
timed(lambda: [early, float(energy_after(STEPS) < 0)])
