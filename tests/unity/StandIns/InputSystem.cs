// The least of the Input System package that the sample and the manual use. A project on the legacy manager lacks it.
#if HAS_INPUT_SYSTEM_PACKAGE
using System;
using UnityEngine.InputSystem.Controls;

namespace UnityEngine.InputSystem
{
    public enum Key
    {
        A = KeyCode.A,
        D = KeyCode.D,
        W = KeyCode.W,
        Space = KeyCode.Space,
        LeftArrow = KeyCode.LeftArrow,
        RightArrow = KeyCode.RightArrow,
        UpArrow = KeyCode.UpArrow,
        Enter = KeyCode.Return,
        Backspace = KeyCode.Backspace,
        Escape = KeyCode.Escape,
    }

    public sealed class Keyboard
    {
        public event Action<char> onTextInput;

        /// <summary>Null on a machine with no keyboard.</summary>
        public static Keyboard current { get; internal set; } = new Keyboard();

        public KeyControl this[Key key] => new KeyControl { Code = (KeyCode)key };

        public void StandInType(char letter) => onTextInput?.Invoke(letter);
    }
}

namespace UnityEngine.InputSystem.Controls
{
    public sealed class KeyControl
    {
        internal KeyCode Code;

        public bool isPressed => StandInKeys.Held.Contains(Code);

        public bool wasPressedThisFrame => StandInKeys.Pressed.Contains(Code);
    }
}
#endif
