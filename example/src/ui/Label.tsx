import type { ReactNode } from 'react'
import { Text, type TextProps } from 'react-native'
import { type Colors, typography, useColors } from './theme'

type Props = TextProps & { kind?: keyof typeof typography; tone?: keyof Colors }

export function Label({ kind = 'body', tone = 'text', style, ...rest }: Props): ReactNode {
  const colors = useColors()
  return <Text {...rest} style={[typography[kind], { color: colors[tone] }, style]} />
}
