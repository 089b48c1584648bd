/* The trials of gtprobe. Each prints what it finds as lines of `name: value`. */
#ifndef GT_CHECK_PROBE_H
#define GT_CHECK_PROBE_H

/* These load the libraries, up to a NULL, and start CUDA. The second then launches a kernel. */
void gt_probe_cuda(char **libraries);
void gt_probe_counters(char **libraries);

/* One reading of each device. `which` is as --gpu-metrics-devices has it. */
void gt_probe_gpus(const char *which);
void gt_probe_ports(void);

#endif
