/** What trying the kernel backends on a host showed. It has passed if the backend in use is one of them. */
export interface Canary {
  passed: boolean;
  detail: string;
}

/** What `detail` says before a backend's name when its canary passed, but the kernel would not load the real programs. */
export const REJECTED = 'the kernel rejected the programs of';

/** No boot parameter mends this, and the host's owner expects more than the next backend gives. */
export const wasRejected = ({ detail }: Canary): boolean => detail.includes(REJECTED);
