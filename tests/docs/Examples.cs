// What the C# examples of the manual take for granted; see examples.c.
//! docs/csharp.md 1

namespace OnDotNet
{
    using System;
    using static Game;

    internal static class Examples
    {
        private static void AMatch(bool hosting)
        {
            //! docs/csharp.md 2
            //! docs/csharp.md 3
        }

        private static void WithStrangers(FramelockConfig config, byte[] name, string path)
        {
            //! docs/csharp.md 4
            //! docs/csharp.md 5
            //! docs/csharp.md 6
        }

        private static void Playing(FramelockConfig config, Session session, FramelockEvent next, byte[] buffer)
        {
            //! docs/csharp.md 7
            //! docs/csharp.md 8
        }

        private static void Predicting(Session session, ref GameState confirmed, ref GameState shown, ref uint unstepped)
        {
            //! docs/csharp.md 9
        }

        private static void OverSteam(FramelockConfig config, int seat, ulong theirSteamId)
        {
            //! docs/csharp.md 10
        }
    }

    internal sealed class SteamTransport : ITransport
    {
        public void Send(ulong route, ReadOnlySpan<byte> datagram) { }

        public bool TryReceive(Span<byte> buffer, out ulong route, out int size, out TimeSpan? age) => throw new NotSupportedException();
    }
}

namespace InUnity
{
    //! docs/unity.md 1
}

namespace InUnityAgain
{
    using System;
    using System.IO;
    using UnityEngine;
    using static Game;

    internal static class Examples
    {
        private static void Meeting(FramelockRunner runner, bool hosting, string pastedInvite, string pastedReply)
        {
            //! docs/unity.md 2
            //! docs/unity.md 3
        }

        private static void Playing(FramelockRunner runner, int[] centimetres)
        {
            //! docs/unity.md 4
            //! docs/unity.md 5
            //! docs/unity.md 6
            //! docs/unity.md 7
        }

        private static void ShowForCopying(string text) { }

        private static void AddButton(string label, Action onClick) { }

        private static void HideSpinner() { }

        private static void PlaySounds(GameState state) { }
    }
}

internal struct GameState
{
    public int Score;

    public void Run(Pad first, Pad second) => Score += first.Buttons - second.Buttons;
}

internal static class Game
{
    public static GameState NewGame() => default;

    public static Pad ReadPad() => new Pad { Buttons = 1, Stick = 1 };
    public static Pad ReadNewPresses() => new Pad { Buttons = 1 };

    public static ulong HashOfState() => 0;

    public static byte[] ReadSavedTicket() => null;

    public static void SaveTicket(byte[] ticket) { }

    public static void Simulate<T>(T first, T second) { }

    public static void SimulateFrameOf(Session session) { }

    public static bool PlayerPicks(string description) => true;

    public static void Obey(int player, System.ReadOnlySpan<byte> order) { }
}
