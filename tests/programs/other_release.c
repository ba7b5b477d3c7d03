/* All that slurmlink may ask of a libslurm whose release it does not carry. */
long slurm_api_version(void);

long slurm_api_version(void)
{
    return (long)SONAME << 16;
}
