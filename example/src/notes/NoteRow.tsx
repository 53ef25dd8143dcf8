import { memo, type ReactNode } from 'react'
import { Pressable, View } from 'react-native'
import type { Stored } from 'taladb'
import { Card } from '../ui/Card'
import { Label } from '../ui/Label'
import { layout } from '../ui/Page'
import { type Note, titleOf } from './note'

interface Props {
  note: Stored<Note>
  unsent: boolean
  onOpen(note: Stored<Note>): void
}

const when = new Intl.DateTimeFormat(undefined, {
  day: 'numeric',
  month: 'short',
  hour: 'numeric',
  minute: '2-digit',
})

// A live query keeps an unchanged document the same object, so only edited rows render again.
export const NoteRow = memo(function NoteRow({ note, unsent, onOpen }: Props): ReactNode {
  return (
    <Pressable
      role="button"
      aria-label={`Edit ${titleOf(note)}${unsent ? ', not sent yet' : ''}`}
      onPress={() => onOpen(note)}
      style={({ pressed }) => ({ opacity: pressed ? 0.7 : 1 })}
    >
      <Card>
        <Label kind="heading" numberOfLines={1}>
          {titleOf(note)}
        </Label>
        {note.body !== '' && (
          <Label tone="muted" numberOfLines={2}>
            {note.body}
          </Label>
        )}
        <View style={layout.row}>
          <Label kind="caption" tone="muted" style={layout.fill}>
            {when.format(note.editedAt)}
          </Label>
          {unsent && (
            <Label kind="caption" tone="caution">
              Not sent yet
            </Label>
          )}
        </View>
      </Card>
    </Pressable>
  )
})
