export interface Note {
  title: string
  body: string
  editedAt: Date
}

export const NOTES = 'notes'

export function titleOf(note: Note): string {
  return note.title || 'Untitled'
}
