// What the packets hold, as ../page/ writes them. Times are nanoseconds since the job's start, and
// null is not known.

/**
 * A rank on one of its GPUs, or a rank that has none.
 * @typedef {object} Line
 * @property {number} rank
 * @property {number | null} gpu
 * @property {number} window
 * @property {number | null} busy
 * @property {number | null} idle
 * @property {number | null} unknown
 * @property {number | null} idleInWait
 * @property {number | null} mpi
 * @property {number | null} wait
 * @property {number[]} parts
 * @property {number[]} causes
 */

/**
 * The totals over one stretch of time.
 * @typedef {object} Scope
 * @property {boolean} onGpu
 * @property {string[]} parts their names
 * @property {string} flags that choose it; empty for the whole window
 * @property {string} headline
 * @property {number} from
 * @property {number} to
 * @property {number} columns of its map
 * @property {{cause: number, words: string, range: string, idle: number}[]} causes the largest
 * @property {Line[]} lines
 */

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {string} text
 * @property {string} advice
 * @property {string} command
 * @property {string} ranks
 * @property {string} phase empty for the main one
 * @property {number} cost
 * @property {number | null} gain
 * @property {number | null} of the length of the main phase
 * @property {number} rank that lost time at the place
 * @property {number | null} culprit
 * @property {number} from
 * @property {number} to
 */

/**
 * @typedef {object} Overview
 * @property {string} inputs for a shell, without the flags for ranks and times
 * @property {string} request the same with them
 * @property {string} command
 * @property {number | null} events
 * @property {number} from
 * @property {number} to
 * @property {{name: string, words: string}[]} states
 * @property {string} synthetic the label of a simulated job, or empty
 * @property {string[]} notes
 * @property {Finding[]} findings
 * @property {number} moreFindings
 * @property {string} lead
 * @property {Scope[]} scopes
 */

/**
 * @typedef {object} Matrix
 * @property {number[][]} cells sender's group, receiver's, messages, and bytes or -1
 * @property {number} size
 * @property {number} group
 * @property {number} messages
 * @property {number} unmatched
 * @property {number} unplaced
 * @property {number} arrows
 * @property {number} drawable
 */

/**
 * @typedef {object} Reduction
 * @property {number | null} grain below which events are joined; 0 if none are, null if left out
 * @property {number[][]} full the stretches that have every event even so
 */

/**
 * @typedef {object} Rank
 * @property {number} rank
 * @property {number} packet
 * @property {number} host
 * @property {number} from
 * @property {number} to
 * @property {Reduction['grain']} grain
 * @property {Reduction['full']} full
 * @property {Reduction} [hostLanes] the same for samples, OpenMP and time off the cores
 * @property {number[][]} threads the id and the name of each
 * @property {number[][]} lanes kind, owner, stream, level, first byte and number of items
 */

/** @typedef {{ranks: Rank[], frames: number, namesCutTo: number | null}} RankList */

/**
 * A GPU or a network port that was read.
 * @typedef {object} Device
 * @property {string} name
 * @property {string} model
 * @property {string} host
 * @property {boolean} isUsed it is the GPU of `ranks`; else those are the ranks on its host
 * @property {string} ranks as 0,4-7
 * @property {number[][]} charts meter, first byte and number of points
 */

/**
 * @typedef {object} Meters
 * @property {Device[]} devices
 * @property {number[]} highest of each meter
 * @property {number} joined the number of charts in which readings are
 * @property {number} leftOut
 */

/**
 * One item of a lane.
 * @typedef {{rank: number, lane: number, index: number}} Choice
 */

/**
 * What a tooltip or the details say.
 * @typedef {{title: string, tone?: string, facts: string[][], stack?: StackLine[]}} Account
 */

/** @typedef {{text: string, isOwn?: boolean}} StackLine */

export {};
