/* How many threads can run at once. */
#ifndef TG_RUNTIME_CORES_H
#define TG_RUNTIME_CORES_H

enum { TG_MAX_THREADS = 4096 };

/* The cores in the calling thread's affinity mask, capped by the process's CPU quota. At least 1. */
int tg_usable_cores(void);

/* The tightest quota of the control groups in `membership_path` (a /proc/PID/cgroup) and of their ancestors, in cores
 * rounded up; TG_MAX_THREADS if there is none. Reads both versions of the hierarchy that is mounted at `root`. */
int tg_cgroup_cores(const char *membership_path, const char *root);

#endif
