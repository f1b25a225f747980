using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using Framelock;
using UnityEngine;

internal static class MeetingTests
{
    public static void Run() => Expect.Pass(
        GuestsAndASpectatorComeByCode,
        ABadCodeThrowsAndAStaleOneEnds,
        ANewLeaderGetsTheRoomAndItsCode,
        AGuestAndASpectatorComeByInvite,
        AGuestThatIsRefusedBeforeItsReplyJustEnds,
        ASearchOfAnAddressLeadsIntoTheGame,
        ASearchOfARoomDescribesIt,
        AServerInTheInspectorDoesNotHinderOfflinePlay,
        EveryoneHasTheLevelAndTheNamesBeforeFrameZero);

    public static void RunOnALan() => Expect.Pass(
        ASearchOfTheLanListsOnlyItsOpenGames,
        AndroidHoldsAMulticastLockOnlyWhileItCanBeFound);

    public static void UseServer(FramelockSettings settings) => settings.ServerAddress = Program.Server;

    public static string HostRoom(Machine host, int playerCount, int localPlayers = 1)
    {
        string code = null;
        host.Runner.RoomOpened += opened => code = opened;
        host.Runner.HostRoom<byte>(playerCount, localPlayers);
        Engine.RunUntil(() => code != null, "the room opens");
        return code;
    }

    private static List<FramelockListing> Search(Machine seeker, string place)
    {
        var found = new List<FramelockListing>();
        int ends = 0;
        seeker.Runner.GameFound += found.Add;
        seeker.Runner.SearchFinished += () => ends++;
        seeker.Runner.Search<byte>(place);
        Engine.RunUntil(() => ends > 0, "the search ends");
        Engine.RunOnce();
        Expect.Equal(ends, 1);
        return found;
    }

    private static void GuestsAndASpectatorComeByCode()
    {
        Machine host = new Machine(UseServer), guest = new Machine(UseServer), pair = new Machine(UseServer), watcher = new Machine(UseServer);
        (host.Runner.Settings.MaxSpectators, host.Runner.Settings.TickRate) = (1, 50);
        string code = HostRoom(host, playerCount: 4);
        guest.Runner.JoinRoom<byte>($" {code.ToLowerInvariant().Replace("-", " ")} ");
        Engine.RunUntil(() => guest.Runner.LocalPlayer() == 1, "the guest is seated");
        pair.Runner.JoinRoom<byte>(code, localPlayers: 2);
        watcher.Runner.SpectateRoom<byte>(host.Session.GetSpectatorCode());
        Machine.ExpectOneMatch(host, guest, pair, watcher);
        Expect.Equal((pair.Runner.LocalPlayer(1), watcher.Runner.LocalPlayer(), guest.Session.GetStats().TickRateNumerator), (3, -1, 50u));
        Engine.UnloadScene();
    }

    private static void ABadCodeThrowsAndAStaleOneEnds()
    {
        Machine host = new Machine(UseServer), guest = new Machine(UseServer);
        Expect.Throws<FramelockException>(() => guest.Runner.JoinRoom<byte>("hello"), "code");
        Expect.That(guest.Session == null, "nothing is left open");
        Expect.Throws<FramelockException>(() => new Machine().Runner.HostRoom<byte>(), "server_address");
        HostRoom(host, playerCount: 2);
        guest.Runner.JoinRoom<byte>(host.Session.GetSpectatorCode());
        Engine.RunUntil(() => guest.Ends.Count > 0, "the spectators' code opens no seat");
        Expect.Equal(guest.Ends.Single(), EndReason.WrongCode);
        Engine.UnloadScene();
    }

    private static void ANewLeaderGetsTheRoomAndItsCode()
    {
        static void Adjust(FramelockSettings settings) => (settings.ServerAddress, settings.HostMigration, settings.Quorum) = (Program.Server, true, Quorum.Leader);
        Machine host = new Machine(Adjust), heir = new Machine(Adjust), newcomer = new Machine(Adjust);
        string code = HostRoom(host, playerCount: 3), inherited = null;
        heir.Runner.RoomOpened += opened => inherited = opened;
        heir.Runner.JoinRoom<byte>(code);
        Engine.RunUntil(() => heir.Runner.LocalPlayer() == 1 && host.Session.GetPlayerStats(1).Ready, "the guest is in the lobby");
        host.Session.Leave();
        Engine.RunUntil(() => inherited != null, "the room goes on");
        Expect.Equal((inherited, heir.Session.GetStats().Leader), (code, 1));
        newcomer.Runner.JoinRoom<byte>(code, localPlayers: 2);
        Machine.ExpectOneMatch(heir, newcomer);
        Engine.UnloadScene();
    }

    private static void AGuestThatIsRefusedBeforeItsReplyJustEnds()
    {
        Machine host = new Machine(settings => settings.AllowPause = true), guest = new Machine();
        string invite = null;
        host.Runner.InviteReady += text => invite = text;
        host.Runner.HostByInvite<byte>();
        Engine.RunUntil(() => invite != null, "the invite comes");
        guest.Runner.JoinInvite<byte>(invite);
        Expect.Eventually(() => guest.Session.State == SessionState.Ended, "it lacks one of the host's rules");
        Engine.RunUntil(() => guest.Ends.Count > 0, "the game is told");
        Expect.Equal(guest.Ends.Single(), EndReason.Refused);
        Engine.UnloadScene();
    }

    private static void AGuestAndASpectatorComeByInvite()
    {
        Machine host = new Machine(settings => settings.MaxSpectators = 1), guest = new Machine(), watcher = new Machine();
        List<string> invites = new List<string>(), replies = new List<string>();
        host.Runner.InviteReady += invites.Add;
        guest.Runner.InviteReady += replies.Add;
        watcher.Runner.InviteReady += replies.Add;
        host.Runner.HostByInvite<byte>();
        Engine.RunUntil(() => invites.Count > 0, "the invite comes");
        Expect.Throws<FramelockException>(() => guest.Runner.JoinInvite<byte>("come and play"), "invite");
        guest.Runner.JoinInvite<byte>($"come and play: {invites[0]} :)");
        watcher.Runner.SpectateInvite<byte>(host.Session.GetSpectatorInvite());
        Engine.RunUntil(() => replies.Count == 2, "both reply");
        Expect.Throws<FramelockException>(() => host.Runner.AcceptReply(invites[0]), "a host's invite");
        replies.ForEach(host.Runner.AcceptReply);
        Machine.ExpectOneMatch(host, guest, watcher);
        Expect.Equal((invites.Count, replies.Count), (1, 2));
        Engine.UnloadScene();
    }

    private static void ASearchOfAnAddressLeadsIntoTheGame()
    {
        Machine host = new Machine(settings => settings.Description = "Café, first to 3"), guest = new Machine();
        host.Runner.HostOnLan<byte>(playerCount: 3, localPlayers: 2);
        FramelockListing game = Search(guest, host.Address).Single();
        Expect.Equal((game.Description, game.PlayerCount, game.FreeSeats), ("Café, first to 3", 3u, 1u));
        guest.Runner.JoinGame<byte>(game);
        Machine.ExpectOneMatch(host, guest);
        Engine.UnloadScene();
    }

    private static void ASearchOfARoomDescribesIt()
    {
        Machine host = new Machine(UseServer), guest = new Machine(UseServer);
        host.Runner.Settings.Description = "Beginners";
        FramelockListing game = Search(guest, HostRoom(host, playerCount: 4)).Single();
        Expect.Equal((game.Description, game.FreeSeats), ("Beginners", 3u));
        Expect.Throws<ArgumentException>(() => guest.Runner.JoinGame<byte>(game), "JoinRoom");
        Engine.UnloadScene();
    }

    private static void ASearchOfTheLanListsOnlyItsOpenGames()
    {
        Machine Named(string name) => new Machine(settings => settings.Description = name);
        Machine first = Named("first"), second = Named("second"), hidden = Named("hidden"), foreign = Named("foreign"), guest = new Machine();
        (second.Runner.Settings.Discoverable, foreign.Runner.Settings.GameId) = (true, "another game");
        first.Runner.HostOnLan<byte>();
        second.Runner.HostByInvite<byte>();
        hidden.Runner.HostLobby<byte>(0, playerCount: 2);
        foreign.Runner.HostOnLan<byte>();

        // A search lasts a fixed time, in which a loaded machine may not answer.
        List<FramelockListing> found = null;
        Expect.Eventually(() => (found = Search(guest = new Machine(), null)).Count >= 2, "both are found");
        Expect.Equal(string.Join(" ", found.Select(game => game.Description).OrderBy(name => name)), "first second");
        guest.Runner.JoinGame<byte>(found.Single(game => game.Description == "second"));
        Machine.ExpectOneMatch(second, guest);
        Engine.UnloadScene();
    }

    private static void AndroidHoldsAMulticastLockOnlyWhileItCanBeFound()
    {
        FramelockRunner runner = new Machine().Runner;
        runner.HostOnLan<byte>();
        Expect.Equal(AndroidJavaObject.StandInLocksHeld, 0);
        Application.platform = RuntimePlatform.Android;
        runner.HostOnLan<byte>();
        runner.HostOnLan<byte>();
        Expect.Equal(AndroidJavaObject.StandInLocksHeld, 1);
        runner.HostLobby<byte>(0, playerCount: 2);
        Expect.Equal(AndroidJavaObject.StandInLocksHeld, 0);

        AndroidJavaObject.StandInMayLock = false;
        runner.HostOnLan<byte>();
        Expect.That(runner.Session != null && Debug.StandInWarnings.Last().Contains("MULTICAST"), "without the permission it hosts, and warns");
        Engine.UnloadScene();
        Expect.Equal(AndroidJavaObject.StandInReferences, 0);
        Application.platform = RuntimePlatform.LinuxPlayer;
    }

    private static void AServerInTheInspectorDoesNotHinderOfflinePlay()
    {
        var machine = new Machine(UseServer);
        (machine.Runner.Settings.Discoverable, machine.Runner.Settings.Description) = (true, "training");
        (machine.Runner.Settings.Topology, machine.Runner.Settings.HubWaitMs) = (Topology.Server, 50);
        machine.Runner.MatchData = new byte[] { 7 };
        machine.Runner.PlayOffline<byte>();
        Engine.RunUntil(() => machine.Frame > 0, "it plays");
        Expect.Equal(machine.Session.GetMatchData().Single(), (byte)7);
        Engine.UnloadScene();
    }

    private static void EveryoneHasTheLevelAndTheNamesBeforeFrameZero()
    {
        Machine host = new Machine(), pair = new Machine(settings => settings.AutoReady = false);
        byte[] level = Enumerable.Range(0, 100_000).Select(index => (byte)(index / 7)).ToArray(), shown = null;
        string[] lobby = new string[3];
        string atTheStart = null;
        (host.Runner.MatchData, pair.Runner.MatchData) = (level, new byte[] { 1 });
        host.Runner.LocalPlayerData[0] = Encoding.UTF8.GetBytes("Ada");
        pair.Runner.LocalPlayerData[0] = Encoding.UTF8.GetBytes("Bo");
        pair.Runner.LocalPlayerData[1] = Encoding.UTF8.GetBytes("Cy");
        pair.Runner.MatchDataReceived += data => shown = data;
        host.Runner.PlayerDataReceived += (player, data) => lobby[player] = Encoding.UTF8.GetString(data);
        pair.Runner.MatchBeginning += () =>
            atTheStart = string.Join(" ", Enumerable.Range(0, 3).Select(player => Encoding.UTF8.GetString(pair.Session.GetPlayerData(player))));
        host.Runner.HostLobby<byte>(0, playerCount: 3);
        pair.Runner.JoinLobby<byte>(host.Address, playerCount: 3, localPlayers: 2);
        Engine.RunUntil(() => shown != null && lobby[1] == "Bo" && lobby[2] == "Cy", "the lobby can show them");
        Expect.That(shown.SequenceEqual(level), "the level is the host's");

        pair.Session.SetLocalPlayerData(1, Encoding.UTF8.GetBytes("Di"));
        pair.Session.SetReady(true);
        Machine.ExpectOneMatch(host, pair);
        Expect.Equal((atTheStart, lobby[2], pair.Beginnings), ("Ada Bo Di", "Di", 1));
        Engine.UnloadScene();
    }
}
