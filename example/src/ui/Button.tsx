import type { ReactNode } from 'react'
import { Pressable, StyleSheet } from 'react-native'
import { Label } from './Label'
import { space, TOUCH_SIZE, useColors } from './theme'

interface Props {
  title: string
  /** What a screen reader says, where the title alone is ambiguous. */
  label?: string
  kind?: keyof typeof TONES
  disabled?: boolean
  onPress(): void
}

const TONES = { primary: 'onAccent', plain: 'accent', danger: 'danger' } as const

export function Button({ title, label, kind = 'plain', disabled, onPress }: Props): ReactNode {
  const colors = useColors()
  return (
    <Pressable
      role="button"
      aria-label={label ?? title}
      disabled={disabled}
      onPress={onPress}
      style={({ pressed }) => [
        styles.button,
        kind === 'primary' && { backgroundColor: colors.accent },
        { opacity: disabled ? 0.4 : pressed ? 0.7 : 1 },
      ]}
    >
      <Label kind="action" tone={TONES[kind]}>
        {title}
      </Label>
    </Pressable>
  )
}

const styles = StyleSheet.create({
  button: {
    minHeight: TOUCH_SIZE,
    paddingHorizontal: space.l,
    borderRadius: TOUCH_SIZE / 2,
    alignItems: 'center',
    justifyContent: 'center',
  },
})
