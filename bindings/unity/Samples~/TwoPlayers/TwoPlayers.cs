using System;
using UnityEngine;

namespace Framelock.Samples
{
    /// <summary>The menu. Add this to an empty GameObject and press Play.</summary>
    public sealed class TwoPlayers : MonoBehaviour
    {
        [Tooltip("With a Server Address, players meet by a code or by quick play. Without, they find each other on the LAN.")]
        public FramelockSettings Settings = new FramelockSettings { GameId = "two players 2", FakeLagMs = 30 };

        private readonly Keys keys = new Keys();

        // The second is used only when both players are in this window.
        private FramelockRunner first, second;
        private Page page;
        private string text, code;

        private enum Page { Menu, TypingCode, Session }

        private bool HasServer => !string.IsNullOrWhiteSpace(Settings.ServerAddress);

        private void Start()
        {
            first = AddMachine("First machine", 120);
            second = AddMachine("Second machine", 230);
            first.RoomOpened += ShowCode;
            first.GameFound += JoinIfFree;
            first.SearchFinished += () => ShowMenu("No game was found on this network.");
            ShowMenu("Two Players");
        }

        private FramelockRunner AddMachine(string title, float top)
        {
            var machine = new GameObject(title);
            FramelockRunner runner = machine.AddComponent<FramelockRunner>();
            runner.Settings = Settings;
            runner.MatchBeginning += () => text = "Race! Escape leaves.";
            runner.Ended += end => ShowMenu(end.Text);
            machine.AddComponent<RaceView>().Show(top);
            return runner;
        }

        private void ShowMenu(string headline)
        {
            first.Close();
            second.Close();
            first.RoomOpened -= JoinAsSecond;
            page = Page.Menu;
            text = HasServer
                ? $"{headline}\n1: host, and get a code\n2: join by a code\n3: play both sides here\n4: quick play, with anyone"
                : $"{headline}\n1: host on this network\n2: join a game on this network\n3: play both sides here";
        }

        private void Update()
        {
            if (Keys.WasPressed(Button.Escape)) ShowMenu("Two Players");
            if (page == Page.Session) return;
            foreach (char letter in keys.TakeTyped())
            {
                if (page == Page.Menu) Choose(letter);
                else if (page == Page.TypingCode && !char.IsControl(letter)) ShowTyped(code + letter);
            }
            if (page != Page.TypingCode) return;
            if (Keys.WasPressed(Button.Backspace) && code.Length > 0) ShowTyped(code.Remove(code.Length - 1));
            if (Keys.WasPressed(Button.Enter)) Open("Joining...", () => first.JoinRoom<Pad>(code));
        }

        private void Choose(char letter)
        {
            if (letter == '1' && HasServer) Open("Opening a room...", () => first.HostRoom<Pad>());
            else if (letter == '1') Open("Waiting for a player on this network...", () => first.HostOnLan<Pad>());
            else if (letter == '2' && HasServer) ShowTyped("");
            else if (letter == '2') Open("Looking for a game...", () => first.Search<Pad>());
            else if (letter == '3') Open("Connecting...", PlayBothSides);
            else if (letter == '4' && HasServer) Open("Looking for an opponent...", () => first.QuickPlay<Pad>());
        }

        private void ShowTyped(string typed)
        {
            page = Page.TypingCode;
            code = typed;
            text = $"Type the code, and press Enter\n{code}";
        }

        private void ShowCode(string roomCode)
        {
            // A room opens again after losing its server, which may be during the race.
            if (first.Session.State != SessionState.Running) text = $"Waiting for an opponent. A friend can join with this code\n{roomCode}";
        }

        private void JoinIfFree(FramelockListing game)
        {
            if (game.Compatible && game.FreeSeats > 0) Open("Joining...", () => first.JoinGame<Pad>(game));
        }

        private void JoinAsSecond(string roomCode)
        {
            if (second.Session == null) second.JoinRoom<Pad>(roomCode);
        }

        private void PlayBothSides()
        {
            if (HasServer)
            {
                first.RoomOpened += JoinAsSecond;
                first.HostRoom<Pad>();
                return;
            }
            first.Host<Pad>(0);
            second.Join<Pad>($"127.0.0.1:{first.Session.LocalPort}");
        }

        // A mistyped code or server address throws. Trouble on the network comes later, through Ended.
        private void Open(string status, Action open)
        {
            keys.StopTyping();
            page = Page.Session;
            text = status;
            try
            {
                open();
            }
            catch (FramelockException mistake)
            {
                ShowMenu(mistake.Message);
            }
        }

        private void OnGUI() => GUI.Box(new Rect(10, 10, Screen.width - 20, 100), text);

        private void OnDisable() => keys.StopTyping();
    }
}
