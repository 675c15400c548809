// The states of a task.

export const waiting = ['scheduled', 'ready'];

export const unfinished = [...waiting, 'running'];

export const states = [...unfinished, 'done', 'cancelled', 'dead'];
