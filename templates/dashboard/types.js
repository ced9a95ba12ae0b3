// The page's types. `src/dashboard` writes the data that they are made from. Here, times are milliseconds since 1970.

/**
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {Record<string, string | number | null | undefined | false>} Attributes
 * @typedef {Record<string, string | string[]>} Changes to the address; an empty value removes its key
 * @typedef {[string, string]} Offer a value and its label
 * @typedef {{from: number, to: number}} Span
 *
 * @typedef {{name: string, label: string, unit: string, better: string | null, rank: number, shelf: number}} Metric
 * @typedef {{days: number[], shelves: (number | null)[], bytes: number[]}} Stream
 *
 * @typedef {object} Suite
 * @property {string} folder
 * @property {string} name
 * @property {string | null} title
 * @property {string | null} logo
 * @property {number} hueOffset
 * @property {number} updated
 * @property {number | null} due
 * @property {number[]} listDays
 * @property {number} listBytes
 * @property {string[]} states from worst to best
 * @property {Metric[]} metrics
 * @property {Cell[]} cells
 * @property {Concern[]} concerns
 * @property {Cell[]} retiredConcerns the worst cell of each finding that was open when its cells last ran
 * @property {string[]} leftWithFindings the keys of the variants that have lately left the suite with a finding open
 * @property {KnownIssue[]} knownIssues
 *
 * @typedef {{suite: Suite, key: string, name: string, backend: string, model: string, pairing: string, price?: number}} Variant
 * @typedef {{weights: string, path: string | null, sweep: string | null, axes: Record<string, string> | null, target: Target | null}} Configuration
 *   what a ranking needs of a variant. `weights` names its group.
 *
 * @typedef {object} Cell
 * @property {Suite} suite
 * @property {number} number
 * @property {Variant} variant
 * @property {string} kind serving, evaluation or external
 * @property {string} workload
 * @property {number} [concurrency]
 * @property {boolean} [isSearched]
 * @property {number} [rate]
 * @property {number} [ratio]
 * @property {string} shape its workload and load, in words
 * @property {string} hardware
 * @property {string} state
 * @property {Metric | undefined} metric of its most important figure
 * @property {number | null} value
 * @property {string | undefined} unit where that is its own
 * @property {number | null} measured
 * @property {string} spark
 *
 * @typedef {Cell & {key: string, id: string, stream: Stream, streamNumber: number, place: number, gpus: number | null,
 *   run: number | null, metrics: Metric[], gate?: number, better?: string | null, isGiven: boolean}} Placed
 * @typedef {Placed & {values: Map<string, number>, reason?: string, noise: number | null, lastBelow?: number, hasEndedBelow: boolean}} Measured
 *
 * @typedef {{cell: Cell, metric: Metric | undefined, change: number | null, text?: string}} Troubled
 * @typedef {{suite: Suite, id: string, state: string, dropState?: string, urgency: number[], summary: string, why?: string,
 *   machine?: string, since: number, cells: Troubled[]}} Concern
 * @typedef {{run: string, time: string, commit: string | null, image: string | null, repository_url: string | null}} Mark
 * @typedef {Concern & {isRetired: boolean, lastGood: Mark | null, firstBad: Mark, mayBlameTheCode: boolean, changes: string[], cause: string | null,
 *   paired: {metric: string, lastGood: number, rerun: number, pairs: number} | null, pairedCell: number | null,
 *   explanation?: Explanation, commands: Command[]}} Finding
 * @typedef {{text: string, parts: {kind: string, base_ms: number, head_ms: number}[]}} Explanation
 * @typedef {{action: string, text: string}} Command less the site's flags
 * @typedef {{name: string, reason: string, link: string | null, stage: string, standing: string, cells: Cell[], concerns: Concern[]}} KnownIssue
 *
 * @typedef {object} Scope what the filters let through, for every view
 * @property {Suite[]} suites
 * @property {Cell[]} cells
 * @property {(cell: Cell) => boolean} has
 * @property {boolean} isWhole no suite failed to load
 *
 * @typedef {object} Point one cell in one run
 * @property {number} run
 * @property {number} time
 * @property {string} state of the cell, or of this metric if the cell passed
 * @property {number | null} value
 * @property {{level: number, change: number, margin: number}} [judged]
 * @property {number} [rule] the part of the rule that confirmed its drop
 * @property {number[]} [spread]
 * @property {number} [gate]
 * @property {boolean} hasNewImage
 * @property {boolean} hasNewSetup
 * @property {boolean} isGiven
 * @typedef {{points: Point[], accepted: {time: number, reason: string}[], note?: HTMLElement}} Past
 *
 * @typedef {{suite: Suite, number: number, id: string, time: number, commit: string | null, repository?: string,
 *   url?: string, label: string}} RunFacts
 * @typedef {RunFacts & {gpuHours?: number, untimed: number, byStatus: Map<string, Cell[]>, cells: Cell[]}} Run with only the selected cells
 * @typedef {{state: string, gpus: number | null, image?: string, hardware?: string, notes: string[], values: Map<string, number>}} Result
 * @typedef {RunFacts & {results: Map<Cell, Result>}} RunPage
 */
