import { useEffect, useState } from 'react'
import type { Collection, Stored } from 'taladb'
import { useFind, useTalaDB } from 'taladb/react'
import { type Note, NOTES } from './note'

/** Keeps the notes in whose title or body each typed word begins a word. */
async function matching(
  collection: Collection<Note>,
  notes: Stored<Note>[],
  search: string,
): Promise<Stored<Note>[]> {
  if (notes.length === 0) return notes
  const options = { prefix: true, allWords: true, projection: { _id: 1 } } as const
  // An index covers one field, so a word is looked up in each. Punctuation is in neither.
  const holders = async (word: string): Promise<Set<string>> => {
    const hits = await Promise.all([
      collection.searchText('title', word, notes.length, {}, options),
      collection.searchText('body', word, notes.length, {}, options),
    ])
    return new Set(hits.flat().map(({ document }) => document._id))
  }
  const words = search.split(/\s+/).filter((word) => /[\p{L}\p{N}]/u.test(word))
  const found = await Promise.all(words.map(holders))
  return notes.filter(({ _id }) => found.every((ids) => ids.has(_id)))
}

interface Found {
  /** Undefined until the first answer. */
  notes: Stored<Note>[] | undefined
  error: Error | null
}

/** The notes that match, newest first, kept up to date. */
export function useNotes(search: string): Found {
  const db = useTalaDB()
  const { data, loading, error } = useFind<Note>(NOTES, {}, { sort: { editedAt: -1 } })
  // The last answer stays while the next loads, so that the list does not blink at each key.
  const [found, setFound] = useState<Found>({ notes: undefined, error: null })

  // Every change to a note gives new `data`, and so searches again.
  useEffect(() => {
    if (loading) return
    let current = true
    matching(db.collection<Note>(NOTES), data, search).then(
      (notes) => current && setFound({ notes, error: null }),
      (error: Error) => current && setFound({ notes: [], error }),
    )
    return () => {
      current = false
    }
  }, [db, data, loading, search])

  return { notes: found.notes, error: error ?? found.error }
}
