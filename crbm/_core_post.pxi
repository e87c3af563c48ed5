# Where a helper thread works.

def current_core():
    return crbm_current_core()


cdef crbm_team *with_place(Team team, size_t worker) except NULL:
    if not 0 < worker < team.c.n_workers:
        raise ValueError("The team has no such helper.")
    return &team.c


cdef class Post:
    cdef crbm_post c
    cdef Team team  # kept alive for as long as the helper may look at it

    def serve(self, Team team not None, size_t worker):
        self.c.team, self.c.worker, self.team = with_place(team, worker), worker, team
        with nogil:
            crbm_post_serve(&self.c)

    def offer(self, Team team not None, size_t worker):
        taken = crbm_post_offer(&self.c, with_place(team, worker), worker)
        if taken:
            self.team = team
        return taken
