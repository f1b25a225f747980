using UnityEngine;

namespace Framelock.Samples
{
    /// <summary>Add this to an empty GameObject and press Play.</summary>
    public sealed class TwoPlayers : MonoBehaviour
    {
        public enum Role { BothPlayers, Host, Join }

        [Tooltip("BothPlayers runs the host and the guest in this editor, over loopback.")]
        public Role Play = Role.BothPlayers;

        [Tooltip("The UDP port to host on.")]
        public int Port = 7000;

        [Tooltip("The host to join.")]
        public string Address = "127.0.0.1:7000";

        public FramelockSettings Settings = new FramelockSettings { GameId = "two players 1", FakeLagMs = 30 };

        private void Start()
        {
            string address = Address;
            if (Play != Role.Join)
            {
                FramelockRunner host = AddMachine(0);
                host.Host<Pad>(Play == Role.Host ? Port : 0);
                address = $"127.0.0.1:{host.Session.LocalPort}";
            }
            if (Play != Role.Host) AddMachine(1).Join<Pad>(address);
        }

        private FramelockRunner AddMachine(int player)
        {
            var machine = new GameObject($"Player {player}");
            FramelockRunner runner = machine.AddComponent<FramelockRunner>();
            runner.Settings = Settings;
            machine.AddComponent<RaceView>().Show(player, 10 + player * 110);
            return runner;
        }
    }
}
