shm_dep = declare_dependency()
