using UnityEngine;

namespace Framelock.Samples
{
    /// <summary>One machine's side of the game: its pad, its copy of the race, and its part of the screen.</summary>
    [RequireComponent(typeof(FramelockRunner))]
    public sealed class RaceView : MonoBehaviour
    {
        private FramelockRunner runner;
        private float top;

        // `confirmed` has had only real input. With prediction, `predicted` is a copy that runs ahead of it.
        private Race confirmed, predicted;

        public Race Shown => runner.Settings.PredictionFrames > 0 ? predicted : confirmed;

        public void Show(float y)
        {
            top = y;
            runner = GetComponent<FramelockRunner>();
            runner.ReadingInput += ReadPad;
            runner.MatchBeginning += () => confirmed = default;
            runner.FrameStepped += Step;
            runner.Rewinding += frame => predicted = confirmed;
            runner.FramePredicted += Predict;
            runner.EventReceived += next => Debug.Log($"{gameObject.name}: {next.Text}");
            gameObject.AddComponent<FramelockStatsOverlay>().Area = new Rect(10, top, 300, 100);
        }

        private void ReadPad()
        {
            int seat = runner.LocalPlayer();
            (Button left, Button right, Button dash) = seat == 0 ? (Button.A, Button.D, Button.W) : (Button.Left, Button.Right, Button.Up);
            runner.Hold(seat, new Pad { Stick = (sbyte)((Keys.IsHeld(right) ? 1 : 0) - (Keys.IsHeld(left) ? 1 : 0)) });
            if (Keys.WasPressed(dash)) runner.Tap(seat, new Pad { Dash = 1 });
        }

        private void Step(uint frame)
        {
            confirmed.Step(runner.Session.FrameInput<Pad>(0), runner.Session.FrameInput<Pad>(1));
            runner.Session.SetChecksum(confirmed.Checksum);
        }

        private void Predict(uint frame, bool resimulated) =>
            predicted.Step(runner.Session.PredictedInput<Pad>(frame, 0), runner.Session.PredictedInput<Pad>(frame, 1));

        private void Draw(Racer racer, float y, string label)
        {
            float along = Mathf.Lerp(racer.Previous, racer.Position, runner.Session.TickFraction) / Race.Length;
            GUI.Box(new Rect(320 + along * (Screen.width - 390), y, 60, 40), label);
        }

        private void OnGUI()
        {
            if (runner == null || runner.Session == null || runner.Session.State != SessionState.Running) return;
            Draw(Shown.First, top, "A D W");
            Draw(Shown.Second, top + 44, "Arrows");
        }
    }
}
