using System;
using System.Collections.Generic;
using System.Linq;
using Framelock;

internal static class PublicPlayTests
{
    public static void Run() => Expect.Pass(
        QuickPlayBringsStrangersTogetherInEveryTopology,
        TheListOfRoomsStopsAtItsLimitAndLeadsIntoAGame,
        AServerRunMatchOutlivesThePlayerWhoOpenedIt);

    // The server outlives a run, so each test has a game id that no earlier room has.
    private static Action<FramelockSettings> NewGame(Topology topology)
    {
        string gameId = Guid.NewGuid().ToString();
        return settings => (settings.ServerAddress, settings.Topology, settings.GameId) = (Program.Server, topology, gameId);
    }

    private static List<FramelockListing> SearchRooms(Action<FramelockSettings> game, int limit)
    {
        FramelockRunner runner = new Machine(game).Runner;
        var found = new List<FramelockListing>();
        bool isOver = false;
        runner.GameFound += found.Add;
        runner.SearchFinished += () => isOver = true;
        runner.SearchRooms<byte>(limit);
        Engine.RunUntil(() => isOver, "the search ends");
        runner.Close();
        return found;
    }

    private static void QuickPlayBringsStrangersTogetherInEveryTopology()
    {
        foreach (Topology topology in new[] { Topology.Mesh, Topology.Hub, Topology.Server })
        {
            Action<FramelockSettings> game = NewGame(topology);
            Machine opener = new Machine(game), pair = new Machine(game);
            (opener.Runner.MatchData, pair.Runner.MatchData) = (new byte[] { 1 }, new byte[] { 2 });
            (opener.Runner.Settings.Description, pair.Runner.Settings.Description) = ("first", "second");
            pair.Runner.LocalPlayerData[1] = new byte[] { 9 };
            opener.Runner.QuickPlay<byte>(playerCount: 3);
            Expect.Eventually(() => SearchRooms(game, 1).Any(room => room.Description == "first"), "the first opens a listed room");
            pair.Runner.QuickPlay<byte>(playerCount: 3, localPlayers: 2);
            Machine.ExpectOneMatch(opener, pair);
            Expect.Equal((pair.Session.GetMatchData().Single(), opener.Session.GetPlayerData(2).Single()), ((byte)1, (byte)9));
            Expect.Equal((opener.Events.Contains(EventKind.RoomOpened), pair.Events.Contains(EventKind.RoomOpened)), (true, false));
            Engine.UnloadScene();
        }
    }

    private static void TheListOfRoomsStopsAtItsLimitAndLeadsIntoAGame()
    {
        Action<FramelockSettings> game = NewGame(Topology.Server);
        Expect.Equal(SearchRooms(game, 50).Count, 0);
        var openers = new Dictionary<string, Machine>();
        foreach (string name in new[] { "private", "first", "second" })
        {
            openers[name] = new Machine(game + (settings => (settings.Description, settings.ListRoom) = (name, name != "private")));
            MeetingTests.HostRoom(openers[name], playerCount: 2);
        }

        // A room is listed a moment after it has its code.
        List<FramelockListing> rooms = null;
        Expect.Eventually(() => (rooms = SearchRooms(game, 50)).Count(room => room.FreeSeats == 1 && room.Description != "") >= 2, "both are listed");
        Expect.Equal(string.Join(" ", rooms.Select(room => room.Description).OrderBy(name => name)), "first second");
        Expect.Equal(SearchRooms(game, 1).Count, 1);
        var guest = new Machine(game);
        guest.Runner.JoinGame<byte>(rooms.Single(room => room.Description == "second"));
        Machine.ExpectOneMatch(openers["second"], guest);
        Engine.UnloadScene();
    }

    private static void AServerRunMatchOutlivesThePlayerWhoOpenedIt()
    {
        Action<FramelockSettings> game = NewGame(Topology.Server);
        Machine opener = new Machine(game), heir = new Machine(game), third = new Machine(game);
        string code = MeetingTests.HostRoom(opener, playerCount: 3);
        heir.Runner.JoinRoom<byte>(code);
        Engine.RunUntil(() => heir.Runner.LocalPlayer() == 1, "the second player is seated");
        third.Runner.JoinRoom<byte>(code);
        Machine.ExpectOneMatch(opener, heir, third);

        opener.Runner.Close();
        Engine.RunUntil(() => third.Events.Contains(EventKind.LeaderChanged) && third.Session.GetStats().Leader == 1, "the second player leads");
        Machine.ExpectOneMatch(heir, third);
        Engine.UnloadScene();
    }
}
