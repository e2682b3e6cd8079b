/** What trying BPF-LSM on a host showed. */
export interface Canary {
  passed: boolean;
  detail: string;
}

/** How `detail` begins when BPF-LSM works, but the kernel would not load the real programs. */
export const REJECTED = 'the kernel rejected the programs of bpf-lsm';

/** No boot parameter mends this, and the host's owner expects more than the fallback gives. */
export const wasRejected = ({ detail }: Canary): boolean => detail.startsWith(REJECTED);
