import { openDB } from 'taladb'
import job from './job.cjs'

await job({ openDB }, 'import')
