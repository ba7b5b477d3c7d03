#!/bin/bash

#SBATCH --job-name=flow
#SBATCH --ntasks=10    # ten cores, wherever they are
#SBATCH --time=5

slurmlink run ./solver
