import { useState } from 'react'
import type { Filter, Stored } from 'taladb'
import { useFind } from 'taladb/react'
import { type Note, NOTES } from './note'

/** Matches notes that hold every word, in either field. What the user types is never a pattern. */
function matching(search: string): Filter<Note> {
  const words = search.split(/\s+/).filter(Boolean)
  if (words.length === 0) return {}
  return {
    $and: words.map((word) => {
      const holds = { $regex: word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), $options: 'i' }
      return { $or: [{ title: holds }, { body: holds }] }
    }),
  }
}

interface Found {
  /** Undefined until the first answer. */
  notes: Stored<Note>[] | undefined
  error: Error | null
}

/** The notes that match, newest first, kept up to date. */
export function useNotes(search: string): Found {
  const { data, loading, error } = useFind<Note>(NOTES, matching(search), {
    sort: { editedAt: -1 },
  })
  // The last answer stays while the next loads, so that the list does not blink at each key.
  const [notes, setNotes] = useState<Stored<Note>[]>()
  if (!loading && data !== notes) setNotes(data)
  return { notes, error }
}
