using UnityEngine;

namespace Framelock.Samples
{
    /// <summary>One machine's side of the game: its pad, its copy of the race, and its part of the screen.</summary>
    [RequireComponent(typeof(FramelockRunner))]
    public sealed class RaceView : MonoBehaviour
    {
        private static readonly KeyCode[][] keys =
        {
            new[] { KeyCode.A, KeyCode.D, KeyCode.W },
            new[] { KeyCode.LeftArrow, KeyCode.RightArrow, KeyCode.UpArrow },
        };

        private static readonly string[] labels = { "A D W", "Arrows" };

        public readonly Race Race = new Race();

        private readonly int[] previous = new int[2];
        private readonly bool[] held = new bool[2];
        private FramelockRunner runner;
        private int seat;
        private float top;

        public void Show(int localPlayer, float y)
        {
            (seat, top) = (localPlayer, y);
            runner = GetComponent<FramelockRunner>();
            runner.ReadingInput += () => runner.Hold(seat, new Pad { Stick = (sbyte)((held[1] ? 1 : 0) - (held[0] ? 1 : 0)) });
            runner.FrameStepped += Step;
            runner.EventReceived += next => Debug.Log($"player {seat}: {next.Text}");
            gameObject.AddComponent<FramelockStatsOverlay>().Area = new Rect(10, top, 300, 84);
        }

        private void Step(uint frame)
        {
            for (int player = 0; player < 2; player++)
            {
                previous[player] = Race.Positions[player];
                Race.Step(player, runner.Session.FrameInput<Pad>(player));
            }
        }

        // GUI events come with either of Unity's input systems. A game would read its own in ReadingInput.
        private void ReadKey(Event key)
        {
            if (key.type != EventType.KeyDown && key.type != EventType.KeyUp) return;
            bool down = key.type == EventType.KeyDown;
            if (key.keyCode == keys[seat][0]) held[0] = down;
            if (key.keyCode == keys[seat][1]) held[1] = down;
            if (key.keyCode == keys[seat][2] && down) runner.Tap(seat, new Pad { Dash = 1 });
        }

        private void OnGUI()
        {
            if (runner == null || runner.Session == null) return;
            ReadKey(Event.current);
            for (int player = 0; player < 2; player++)
            {
                float along = Mathf.Lerp(previous[player], Race.Positions[player], runner.Session.TickFraction) / Race.Length;
                GUI.Box(new Rect(320 + along * (Screen.width - 390), top + player * 44, 60, 40), labels[player]);
            }
        }
    }
}
