#if ENABLE_INPUT_SYSTEM && HAS_INPUT_SYSTEM_PACKAGE
#define USE_INPUT_SYSTEM
#endif

#if USE_INPUT_SYSTEM
using UnityEngine.InputSystem;
#else
using UnityEngine;
using Key = UnityEngine.KeyCode;
#endif

namespace Framelock.Samples
{
    public enum Button { A, D, W, Left, Right, Up, Enter, Backspace, Escape }

    /// <summary>
    /// The keyboard, through whichever of Unity's input systems is active. With only the Input System,
    /// the Input class throws and OnGUI gets no input, so the sample has no GUI buttons or text fields.
    /// </summary>
    public sealed class Keys
    {
#if USE_INPUT_SYSTEM
        private const Key Enter = Key.Enter;
#else
        private const Key Enter = Key.Return;
#endif

        // In the order of Button.
        private static readonly Key[] keys = { Key.A, Key.D, Key.W, Key.LeftArrow, Key.RightArrow, Key.UpArrow, Enter, Key.Backspace, Key.Escape };

#if USE_INPUT_SYSTEM
        private Keyboard heard;
        private string typed = "";

        public static bool IsHeld(Button button) => Keyboard.current != null && Keyboard.current[keys[(int)button]].isPressed;

        public static bool WasPressed(Button button) => Keyboard.current != null && Keyboard.current[keys[(int)button]].wasPressedThisFrame;

        /// <summary>What was typed since the last Update. Call it in each, until <see cref="StopTyping"/>.</summary>
        public string TakeTyped()
        {
            Hear(Keyboard.current);
            string taken = typed;
            typed = "";
            return taken;
        }

        public void StopTyping() => Hear(null);

        private void Hear(Keyboard keyboard)
        {
            if (keyboard == heard) return;
            if (heard != null) heard.onTextInput -= Append;
            heard = keyboard;
            if (heard != null) heard.onTextInput += Append;
        }

        private void Append(char letter) => typed += letter;
#else
        private bool isTyping;

        public static bool IsHeld(Button button) => Input.GetKey(keys[(int)button]);

        public static bool WasPressed(Button button) => Input.GetKeyDown(keys[(int)button]);

        /// <summary>What was typed since the last Update. Call it in each, until <see cref="StopTyping"/>.</summary>
        public string TakeTyped()
        {
            // What was typed before the first call was meant for the game.
            string taken = isTyping ? Input.inputString : "";
            isTyping = true;
            return taken;
        }

        public void StopTyping() => isTyping = false;
#endif
    }
}
